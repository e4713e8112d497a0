/* perfbpf report FILE. */
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "profile/file/load.h"
#include "util/output.h"

int command_report(struct options *options, struct error *err)
{
	AUTO_PROFILE struct profile profile = { 0 };
	const char *path;

	if (options->operands.len != 1)
		return fail(err, ERROR_USAGE,
			    "report takes one saved profile: perfbpf report FILE.");
	path = options->operands.items[0];
	if (render_check(&options->render, err) < 0 || sources_check(&options->source, err) < 0 ||
	    profile_load(path, &profile, err) < 0)
		return -1;

	options->render.file = strcmp(path, "-") != 0 && output_can_be_reread(path) ? path : NULL;
	console_survive_write_errors();
	if (sources_map(&profile, &options->source, err) < 0)
		return -1;
	return console_report(&profile, options->render, &options->narrowing, err);
}
