/* perfbpf diff BEFORE AFTER, and perfbpf curve FILE...: the commands that read several profiles. */
#include <string.h>

#include "analyze/compare/curve.h"
#include "analyze/compare/diff.h"
#include "cli/commands/commands.h"
#include "cli/console.h"
#include "profile/file/load.h"
#include "profile/file/save.h"
#include "render/html/html.h"
#include "render/reports/reports.h"
#include "util/alloc.h"

typedef int comparer(struct profile *profiles, const struct options *options, struct error *err);

static bool wants(const struct options *options, enum output_format format)
{
	return render_format(&options->render) == format;
}

static int check_usage(const char *command, const struct options *options, struct error *err)
{
	if (!wants(options, FORMAT_TEXT) && !wants(options, FORMAT_JSON) &&
	    !wants(options, FORMAT_HTML))
		return fail(err, ERROR_USAGE, "%s has no format '%.80s'. Use text, json or html.",
			    command, options->render.format);
	if (vec_sum(path, &options->operands, strcmp(*path, "-") == 0) > 1)
		return fail(err, ERROR_USAGE,
			    "only one profile can come from stdin. Name a file for the others.");
	return 0;
}

static int with_profiles(const char *command, struct options *options, comparer *compare,
			 struct error *err)
{
	size_t count = options->operands.len;
	AUTO_FREE struct profile *profiles = xcalloc(count, sizeof(*profiles));
	int result = check_usage(command, options, err);

	for (size_t i = 0; i < count && result == 0; i++)
		result = profile_load(options->operands.items[i], &profiles[i], err);
	console_survive_write_errors();
	if (result == 0)
		result = compare(profiles, options, err);
	for (size_t i = 0; i < count; i++)
		profile_free(&profiles[i]);
	return result < 0 ? -1 : console_flush(err);
}

static int show_diff(struct profile *profiles, const struct options *options, struct error *err)
{
	const struct page page = console_page(stdout);
	struct diff diff = diff_profiles(&profiles[0], &profiles[1]);

	(void)err;
	diff.before.file = options->operands.items[0];
	diff.after.file = options->operands.items[1];
	if (wants(options, FORMAT_JSON))
		shape_write_json(stdout, &diff_shape, &diff);
	else if (wants(options, FORMAT_HTML))
		write_html(stdout, "diff", &diff_shape, &diff);
	else
		write_text_diff(&page, &diff);
	shape_free(&diff_shape, &diff);
	return 0;
}

static int show_curve(struct profile *profiles, const struct options *options, struct error *err)
{
	const struct page page = console_page(stdout);
	struct curve curve;
	int result = curve_of_profiles(profiles, (const char *const *)options->operands.items,
				       options->operands.len, &curve, err);

	if (result == 0 && wants(options, FORMAT_JSON))
		shape_write_json(stdout, &curve_shape, &curve);
	else if (result == 0 && wants(options, FORMAT_HTML))
		write_html(stdout, "curve", &curve_shape, &curve);
	else if (result == 0)
		write_text_curve(&page, &curve);
	shape_free(&curve_shape, &curve);
	return result;
}

int command_diff(struct options *options, struct error *err)
{
	if (options->operands.len != 2)
		return fail(err, ERROR_USAGE,
			    "diff takes two saved profiles: perfbpf diff BEFORE AFTER.");
	return with_profiles("diff", options, show_diff, err);
}

int command_curve(struct options *options, struct error *err)
{
	if (options->operands.len == 0)
		return fail(
			err, ERROR_USAGE,
			"curve takes saved profiles at several loads, or one during which the load "
			"rose: perfbpf curve FILE...");
	return with_profiles("curve", options, show_curve, err);
}
