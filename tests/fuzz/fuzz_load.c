/* Whatever loads must render, save, load again, and then save the same bytes. */
#include <string.h>

#include "analyze/compare/curve.h"
#include "analyze/compare/diff.h"
#include "profile/file/load.h"
#include "profile/file/save.h"
#include "render/render.h"
#include "render/reports/reports.h"
#include "util/alloc.h"

static void render_all(const struct profile *profile)
{
	static const struct render_options choices[] = {
		{ .view = "summary" },
		{ .view = "timeline" },
		{ .view = "processes" },
		{ .format = "trace" },
		{ .view = "cpu" },
		{ .view = "syscalls" },
		{ .format = "folded" },
		{ .format = "pprof" },
		{ .format = "html" },
		{ .view = "offcpu" },
		{ .view = "wall" },
		{ .view = "offcpu", .format = "folded" },
		{ .view = "wall", .format = "folded" },
		{ .view = "wall", .format = "pprof" },
		{ .view = "heap" },
		{ .view = "heap", .format = "folded" },
		{ .view = "heap", .format = "pprof" },
		{ .view = "live" },
		{ .view = "live", .format = "folded" },
		{ .view = "live", .format = "pprof" },
	};
	AUTO_FCLOSE FILE *out = must(fopen("/dev/null", "w"));
	struct error err;

	for (size_t i = 0; i < ARRAY_LEN(choices); i++)
		if (render_profile(out, profile, &choices[i], &err) < 0)
			abort();
}

static void compare_with_itself(struct profile *profile)
{
	AUTO_FCLOSE FILE *out = must(fopen("/dev/null", "w"));
	struct diff diff = diff_profiles(profile, profile);
	struct curve curve;
	struct error err;

	write_text_diff(&(struct page){ .out = out }, &diff);
	shape_free(&diff_shape, &diff);
	if (curve_of_profiles(profile, (const char *[]){ "input" }, 1, &curve, &err) == 0)
		write_text_curve(&(struct page){ .out = out }, &curve);
	shape_free(&curve_shape, &curve);
}

static char *load_and_save(const char *json, size_t size)
{
	struct profile profile = { 0 };
	char *saved = NULL;
	struct error err;
	FILE *out;

	if (profile_parse("input", json, size, &profile, &err) < 0)
		return NULL;
	render_all(&profile);
	compare_with_itself(&profile);
	out = must(open_memstream(&saved, &size));
	profile_write_json(out, &profile);
	fclose(out);
	profile_free(&profile);
	return saved;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *first = load_and_save((const char *)data, size);
	AUTO_FREE char *second = first ? load_and_save(first, strlen(first)) : NULL;

	if (first && (!second || strcmp(first, second) != 0))
		abort();
	return 0;
}
