#include "render/reports/reports.h"

#include <jansson.h>
#include <string.h>

#include "util/alloc.h"

#define NAME_COLUMNS 22
#define TEXT_AT (NAME_COLUMNS + 9)
#define REASON_AT 15

static const char *const state_words[] = {
	[FEATURE_WORKS] = "yes",
	[FEATURE_FAILS] = "NO",
	[FEATURE_UNTRIED] = "?",
};

static bool fail_alike(const struct feature *a, const struct feature *b)
{
	return b->state == FEATURE_FAILS && !strcmp(a->why, b->why) && a->lost == b->lost;
}

static void print_row(const struct page *page, const char *state, const char *name, char *text)
{
	fprintf(page->out, "  %-3s  %-*s  ", state, NAME_COLUMNS, name);
	page_wrap(page, text, TEXT_AT, TEXT_AT);
	free(text);
}

static void print_reason(const struct page *page, const char *label, const char *text)
{
	fprintf(page->out, "%*s", REASON_AT, label);
	page_wrap(page, text, REASON_AT, REASON_AT);
}

/* Features that fail alike, as counters do, share one explanation after the last of them. */
static void print_feature(const struct page *page, const struct feature *feature,
			  const struct feature *next)
{
	bool untried = feature->state == FEATURE_UNTRIED;

	print_row(page, state_words[feature->state], feature->name,
		  untried || (feature->state == FEATURE_WORKS && *feature->why)
			  ? xasprintf("%s (%s%s)", feature->gives, untried ? "not tried: " : "",
				      feature->why)
			  : xstrdup(feature->gives));
	if (feature->state != FEATURE_FAILS || (next && fail_alike(feature, next)))
		return;
	print_reason(page, "why:  ", feature->why);
	print_reason(page, "lost: ", feature->lost);
	print_reason(page, "fix:  ", feature->fix);
}

static void print_runtimes(const struct page *page, const struct feature_report *report)
{
	fputs("\nRuntimes\n", page->out);
	vec_for_each(runtime, &report->runtimes)
		print_row(page, runtime->readable ? "yes" : "no", runtime->name,
			  xasprintf("%s%s", runtime->versions,
				    runtime->readable ? "" : ", on x86-64"));
	vec_for_each(process, &report->processes)
		print_row(page, process->readable ? "yes" : "no",
			  figure_format("pid %d", process->pid).text,
			  xasprintf("%s%s%s%s%s", process->runtime ?: "",
				    *process->version ? " " : "", process->version,
				    process->runtime && process->why_not ? ": " : "",
				    process->why_not ?: ""));
}

void render_features_text(const struct page *page, const struct feature_report *report)
{
	const struct feature *features = report->features.items;
	size_t count = report->features.len;
	/* Only a screen breaks a line, so that a script finds a fix whole. */
	const struct page wide = { .out = page->out,
				   .columns = UINT16_MAX,
				   .screen = page->screen };

	page_text(&wide, "Linux %s on %s: perfbpf %s profile here.", report->system.release,
		  report->system.machine, report->can_profile ? "can" : "cannot");
	fputs("\nFeatures\n", wide.out);
	for (size_t i = 0; i < count; i++)
		print_feature(&wide, &features[i], i + 1 < count ? &features[i + 1] : NULL);
	fputs("\nCapabilities\n", wide.out);
	vec_for_each(capability, &report->capabilities)
		print_row(&wide, capability->held ? "yes" : "no", capability->name,
			  xasprintf("%s%s", capability->gives,
				    capability->refused ? " (never taken from the file)" : ""));
	print_runtimes(&wide, report);
}

static json_t *feature_json(const struct feature *feature)
{
	bool works = feature->state == FEATURE_WORKS;

	return must(json_pack(
		"{s:s, s:o, s:b, s:s, s:s?, s:s?, s:s?, s:s?}", "name", feature->name, "works",
		feature->state == FEATURE_UNTRIED ? json_null() : json_boolean(works), "required",
		feature->required, "gives", feature->gives, "detail",
		works && *feature->why ? feature->why : NULL, "why", works ? NULL : feature->why,
		"lost", feature->lost, "fix", feature->fix));
}

void render_features_json(FILE *out, const struct feature_report *report)
{
	json_t *features = must(json_array()), *capabilities = must(json_array());

	vec_for_each(feature, &report->features)
		json_array_append_new(features, feature_json(feature));
	vec_for_each(each, &report->capabilities)
		json_array_append_new(capabilities,
				      must(json_pack("{s:s, s:b, s:s}", "name", each->name, "held",
						     each->held, "gives", each->gives)));

	json_t *runtimes = must(json_array()), *processes = must(json_array());

	vec_for_each(each, &report->runtimes)
		json_array_append_new(
			runtimes, must(json_pack("{s:s, s:s, s:b}", "name", each->name, "versions",
						 each->versions, "readable", each->readable)));
	vec_for_each(each, &report->processes)
		json_array_append_new(
			processes,
			must(json_pack("{s:i, s:s?, s:o?, s:b, s:s?}", "pid", each->pid, "runtime",
				       each->runtime, "version", json_string(each->version),
				       "readable", each->readable, "why", each->why_not)));

	/* A release that is not UTF-8 becomes null. */
	json_t *document = must(
		json_pack("{s:o?, s:s, s:b, s:o, s:o, s:o, s:o}", "kernel",
			  json_string(report->system.release), "machine", report->system.machine,
			  "can_profile", report->can_profile, "features", features, "capabilities",
			  capabilities, "runtimes", runtimes, "processes", processes));

	json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
	fputc('\n', out);
	json_decref(document);
}
