/* perfbpf doctor FILE. */
#include "analyze/findings/findings.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "profile/file/load.h"
#include "render/reports/reports.h"

static int check_options(const struct options *options, struct error *err)
{
	const struct render_options *render = &options->render;

	if (options->operands.len != 1)
		return fail(err, ERROR_USAGE,
			    "doctor takes one saved profile: perfbpf doctor FILE.");
	if (render_is_for_programs(render) && render_format(render) != FORMAT_JSON)
		return fail(err, ERROR_USAGE,
			    "doctor writes text or json. For the others, use perfbpf report.");
	return sources_check(&options->source, err);
}

static int diagnose(struct profile *profile, struct options *options, struct error *err)
{
	struct page page = console_page(stdout);
	struct diagnosis diagnosis = { .unchecked = list_unchecked(profile) };

	page.profile = profile;
	derive_findings(profile);
	sources_quote(profile, &options->source, &diagnosis);
	console_survive_write_errors();
	if (render_is_for_programs(&options->render))
		doctor_json(&page, &diagnosis);
	else
		doctor_text(&page, &diagnosis);
	vec_free(&diagnosis.quotes);
	vec_free(&diagnosis.unchecked);
	return console_flush(err);
}

int command_doctor(struct options *options, struct error *err)
{
	AUTO_PROFILE struct profile profile = { 0 };

	if (check_options(options, err) < 0 ||
	    profile_load(options->operands.items[0], &profile, err) < 0 ||
	    sources_map(&profile, &options->source, err) < 0)
		return -1;
	return diagnose(&profile, options, err);
}
