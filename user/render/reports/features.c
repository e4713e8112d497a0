#include "render/reports/reports.h"

#include <jansson.h>
#include <string.h>

#include "util/alloc.h"
#include "util/escape.h"

#define NAME_COLUMNS 22

static const char *const state_words[] = {
	[FEATURE_WORKS] = "yes",
	[FEATURE_FAILS] = "NO",
	[FEATURE_UNTRIED] = "?",
};

static bool fail_alike(const struct feature *a, const struct feature *b)
{
	return b->state == FEATURE_FAILS && !strcmp(a->why, b->why) && a->lost == b->lost;
}

/* Features that fail alike, as counters do, share one explanation after the last of them. */
static void print_feature(FILE *out, const struct feature *feature, const struct feature *next)
{
	fprintf(out, "  %-3s  %-*s  %s", state_words[feature->state], NAME_COLUMNS, feature->name,
		feature->gives);
	if (feature->state == FEATURE_UNTRIED)
		fprintf(out, " (not tried: %s)", feature->why);
	else if (feature->state == FEATURE_WORKS && *feature->why)
		fprintf(out, " (%s)", feature->why);
	fputc('\n', out);
	if (feature->state == FEATURE_FAILS && !(next && fail_alike(feature, next)))
		fprintf(out, "         why:  %s\n         lost: %s\n         fix:  %s\n",
			feature->why, feature->lost, feature->fix);
}

static void print_runtimes(FILE *out, const struct feature_report *report)
{
	fputs("\nRuntimes\n", out);
	vec_for_each(runtime, &report->runtimes)
		fprintf(out, "  %-3s  %-*s  %s%s\n", runtime->readable ? "yes" : "no", NAME_COLUMNS,
			runtime->name, runtime->versions, runtime->readable ? "" : ", on x86-64");
	vec_for_each(process, &report->processes) {
		fprintf(out, "  %-3s  pid %-*d  %s%s", process->readable ? "yes" : "no",
			NAME_COLUMNS - (int)strlen("pid "), process->pid, process->runtime ?: "",
			*process->version ? " " : "");
		print_escaped(out, process->version);
		fprintf(out, "%s%s\n", process->runtime && process->why_not ? ": " : "",
			process->why_not ?: "");
	}
}

void render_features_text(FILE *out, const struct feature_report *report)
{
	const struct feature *features = report->features.items;
	size_t count = report->features.len;

	fputs("Linux ", out);
	print_escaped(out, report->system.release);
	fprintf(out, " on %s: perfbpf %s profile here.\n\nFeatures\n", report->system.machine,
		report->can_profile ? "can" : "cannot");
	for (size_t i = 0; i < count; i++)
		print_feature(out, &features[i], i + 1 < count ? &features[i + 1] : NULL);
	fputs("\nCapabilities\n", out);
	vec_for_each(capability, &report->capabilities)
		fprintf(out, "  %-3s  %-*s  %s%s\n", capability->held ? "yes" : "no", NAME_COLUMNS,
			capability->name, capability->gives,
			capability->refused ? " (never taken from the file)" : "");
	print_runtimes(out, report);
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
