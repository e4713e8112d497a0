/* perfbpf features. */

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "collect/features/features.h"
#include "collect/features/runtimes.h"
#include "render/reports/reports.h"

/* Each is tried after those that it rests on, so the first that fails is the one to mend. */
static int require_profiling(const struct feature_report *report, struct error *err)
{
	vec_for_each(feature, &report->features)
		if (feature->required && feature->state != FEATURE_WORKS)
			return fail(err, ERROR_CANNOT_PROFILE,
				    "cannot profile here: the feature %s fails (%s). Fix: %s.",
				    feature->name, feature->why, feature->fix);
	return 0;
}

int command_features(struct options *options, struct error *err)
{
	bool json = render_format(&options->render) == FORMAT_JSON;
	const struct page page = console_page(stdout);
	struct feature_report report;

	if (options->operands.len || options->rest)
		return fail(err, ERROR_USAGE,
			    "features takes no file or command: perfbpf features [-p PID] [--json] "
			    "[--require].");
	if (!json && render_is_for_programs(&options->render))
		return fail(err, ERROR_USAGE, "features has no format '%.80s'. Use text or json.",
			    options->render.format);

	console_survive_write_errors();
	features_try(&report);
	features_list_runtimes(&report, &options->collect.target.pids);
	if (json)
		render_features_json(stdout, &report);
	else
		render_features_text(&page, &report);

	int result = console_flush(err);

	if (!result && options->require)
		result = require_profiling(&report, err);
	features_free(&report);
	return result;
}
