#include "render/reports/reports.h"

#include <jansson.h>
#include <math.h>
#include <sys/param.h>

#include "render/text/page.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/error.h"

#define MIN_SUBJECT_COLUMNS 26
#define MAX_SUBJECT_COLUMNS 50
#define VALUE_COLUMNS 14
#define SHARE_COLUMNS 10
#define NOTE_LINES 4

static const struct {
	const char *id, *label, *style;
} outcomes[OUTCOMES] = {
	[OUTCOME_OK] = { "ok", "ok", STYLE_GOOD },
	[OUTCOME_WARNING] = { "warning", "WARNING", STYLE_WARNING },
	[OUTCOME_BROKEN] = { "broken", "BROKEN", STYLE_BAD },
	[OUTCOME_SKIPPED] = { "skipped", "skipped", STYLE_BOLD },
	[OUTCOME_UNMEASURED] = { "unmeasured", "ERROR", STYLE_BAD },
};

static void print_number(const struct page *page, double value)
{
	page_cell(page, isfinite(value) ? figure_number(value).text : "-", VALUE_COLUMNS);
}

static void print_share(const struct page *page, const char *sign, double share)
{
	AUTO_FREE char *text = xasprintf("%s%.1f%%", share > 0 ? sign : "", 100 * share);

	fputc(' ', page->out);
	page_cell(page, isfinite(share) ? text : "-", SHARE_COLUMNS - 1);
}

static void start_row(const struct page *page, enum outcome outcome, const char *subject,
		      int columns)
{
	page_label(page, outcomes[outcome].label, outcomes[outcome].style);
	page_cell(page, subject, -columns);
}

static void end_row(const struct page *page, double utilization, const char *note)
{
	print_share(page, "", utilization);
	fputc('\n', page->out);
	if (note)
		page_paragraph(page, "", NOTE_LINES, "%s", note);
}

static char *spelled(const struct budget_result *result)
{
	return xasprintf("%s %s %.15g", result->key, result->relation, result->limit);
}

static void print_budgets(const struct page *page, const struct gate_report *report)
{
	int columns = MIN_SUBJECT_COLUMNS;

	vec_for_each(result, &report->budgets) {
		AUTO_FREE char *rule = spelled(result);

		columns = MAX(columns, (int)MIN(escaped_width(rule), MAX_SUBJECT_COLUMNS));
	}
	page_label(page, "Budgets", STYLE_BOLD);
	fprintf(page->out, "%*s%*s\n", columns + VALUE_COLUMNS, "value", SHARE_COLUMNS, "used");
	vec_for_each(result, &report->budgets) {
		AUTO_FREE char *rule = spelled(result);

		start_row(page, result->outcome, rule, columns);
		print_number(page, result->value);
		end_row(page, result->utilization, result->note);
	}
	fputc('\n', page->out);
}

static void print_baseline(const struct page *page, const struct gate_report *report)
{
	AUTO_FREE char *title = xasprintf("tolerance %g%%", 100 * report->tolerance);

	page_label(page, "Baseline", STYLE_BOLD);
	fprintf(page->out, "%-*s%*s%*s%*s%*s%*s\n", MIN_SUBJECT_COLUMNS, title, VALUE_COLUMNS,
		"before", VALUE_COLUMNS, "now", SHARE_COLUMNS, "change", SHARE_COLUMNS, "margin",
		SHARE_COLUMNS, "used");
	vec_for_each(result, &report->baseline) {
		AUTO_FREE char *subject =
			xasprintf("%s%s", result->name, result->per_request ? " per request" : "");

		start_row(page, result->outcome, subject, MIN_SUBJECT_COLUMNS);
		print_number(page, result->before);
		print_number(page, result->after);
		print_share(page, "+", result->change);
		print_share(page, "", result->margin);
		end_row(page, result->utilization, result->note);
	}
	fputc('\n', page->out);
}

void render_gate_text(FILE *out, const struct gate_report *report, bool colour)
{
	const struct page page = { .out = out, .colour = colour };
	struct gate_tally tally = gate_tally(report);
	struct list counts = { 0 };

	if (report->budgets.len)
		print_budgets(&page, report);
	if (report->baseline.len)
		print_baseline(&page, report);
	for (int outcome = 0; outcome < OUTCOMES; outcome++)
		if (tally.of[outcome])
			list_add(&counts, "%zu %s", tally.of[outcome], outcomes[outcome].id);
	page_styled(&page, tally.overall == OUTCOME_OK ? "PASSED" : outcomes[tally.overall].label,
		    outcomes[tally.overall].style, 1, "%s", counts.text);
}

static json_t *number_json(double value)
{
	if (!isfinite(value))
		return json_null();
	if (value == floor(value) && fabs(value) < 0x1p53)
		return json_integer((json_int_t)value);
	return json_real(value);
}

/* Text that is not UTF-8 is escaped, as for a terminal. */
static json_t *text_json(const char *text)
{
	json_t *json = text ? json_string(text) : json_null();
	AUTO_FREE char *escaped = json ? NULL : escaped_clip(text, sizeof(struct error));

	return json ? json : json_string(escaped);
}

static json_t *budget_json(const struct budget_result *result)
{
	return must(json_pack("{s:o?, s:s, s:o, s:o, s:o, s:s, s:o?}", "key",
			      text_json(result->key), "relation", result->relation, "limit",
			      number_json(result->limit), "value", number_json(result->value),
			      "utilization", number_json(result->utilization), "status",
			      outcomes[result->outcome].id, "note", text_json(result->note)));
}

static json_t *baseline_json(const struct baseline_result *result)
{
	return must(json_pack(
		"{s:s, s:b, s:o, s:o, s:o, s:o, s:o, s:s, s:o?}", "name", result->name,
		"per_request", result->per_request, "before", number_json(result->before), "after",
		number_json(result->after), "change", number_json(result->change), "margin",
		number_json(result->margin), "utilization", number_json(result->utilization),
		"status", outcomes[result->outcome].id, "note", text_json(result->note)));
}

void render_gate_json(FILE *out, const struct gate_report *report)
{
	json_t *budgets = must(json_array()), *baseline = must(json_array());
	enum outcome overall = gate_tally(report).overall;

	vec_for_each(result, &report->budgets)
		json_array_append_new(budgets, budget_json(result));
	vec_for_each(result, &report->baseline)
		json_array_append_new(baseline, baseline_json(result));

	json_t *document = must(json_pack(
		"{s:b, s:s, s:o, s:o, s:o}", "ok", overall == OUTCOME_OK, "status",
		outcomes[overall].id, "budgets", budgets, "tolerance",
		number_json(report->baseline.len ? report->tolerance : NAN), "baseline", baseline));

	json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
	fputc('\n', out);
	json_decref(document);
}
