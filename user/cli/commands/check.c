/* perfbpf check FILE. */
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/gate.h"
#include "profile/file/load.h"

static int check_usage(const struct options *options, struct error *err)
{
	enum output_format format = render_format(&options->render);

	if (options->operands.len != 1)
		return fail(err, ERROR_USAGE,
			    "check takes one saved profile, and one --budget for each budget: "
			    "perfbpf check FILE --budget 'KEY<VALUE'.");
	if (format != FORMAT_TEXT && format != FORMAT_JSON)
		return fail(err, ERROR_USAGE, "check has no format '%.80s'. Use text or json.",
			    options->render.format);
	return 0;
}

int command_check(struct options *options, struct error *err)
{
	AUTO_PROFILE struct profile profile = { 0 };
	AUTO_GATE struct gate gate = { 0 };

	if (check_usage(options, err) < 0 || gate_open(&options->gate, &gate, err) < 0)
		return -1;
	if (gate_is_empty(&gate))
		return fail(err, ERROR_USAGE,
			    "nothing to check. Give --budget 'KEY<VALUE', --budgets FILE or "
			    "--baseline FILE.");
	if (profile_load(options->operands.items[0], &profile, err) < 0)
		return -1;
	console_survive_write_errors();
	return gate_apply(&gate, &profile, stdout, render_is_for_programs(&options->render), err);
}
