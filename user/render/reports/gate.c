#include "render/reports/reports.h"

#include <jansson.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "render/text/page.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/error.h"

#define MIN_SUBJECT_COLUMNS 26
#define MAX_SUBJECT_COLUMNS 50
#define VALUE_COLUMNS 14
#define SHARE_COLUMNS 10
#define BUDGET_COLUMNS (VALUE_COLUMNS + SHARE_COLUMNS)
#define BASELINE_COLUMNS (2 * VALUE_COLUMNS + 3 * SHARE_COLUMNS)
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
	struct figure text = isfinite(value) ? figure_number(value) : (struct figure){ "-" };

	if (strlen(text.text) >= VALUE_COLUMNS && page_columns(page) < PAGE_COLUMNS)
		text = figure_format("%.4g", value);
	page_cell(page, text.text, VALUE_COLUMNS);
}

static void print_share(const struct page *page, const char *sign, double share)
{
	struct figure text = figure_format("%s%.1f%%", share > 0 ? sign : "", 100 * share);

	if (strlen(text.text) >= SHARE_COLUMNS)
		text = figure_format("x%.2g", share);
	fputc(' ', page->out);
	page_cell(page, isfinite(share) ? text.text : "-", SHARE_COLUMNS - 1);
}

/* On a narrow page, the figures go below the subject. `figures` is the room that they take. */
static void start_row(const struct page *page, const char *label, const char *style,
		      const char *subject, int columns, int figures)
{
	int room = (int)page_columns(page) - figures;

	page_label(page, label, style);
	if (LABEL_COLUMNS + columns <= room && (int)escaped_width(subject) <= columns) {
		page_cell(page, subject, -columns);
		return;
	}
	page_wrap(page, subject, LABEL_COLUMNS, LABEL_COLUMNS);
	page_cell(page, "", MIN(LABEL_COLUMNS + columns, room));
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
	columns = MIN(columns, (int)page_columns(page) - LABEL_COLUMNS - BUDGET_COLUMNS);
	page_label(page, "Budgets", STYLE_BOLD);
	fprintf(page->out, "%*s%*s\n", columns + VALUE_COLUMNS, "value", SHARE_COLUMNS, "used");
	vec_for_each(result, &report->budgets) {
		AUTO_FREE char *rule = spelled(result);

		start_row(page, outcomes[result->outcome].label, outcomes[result->outcome].style,
			  rule, columns, BUDGET_COLUMNS);
		print_number(page, result->value);
		end_row(page, result->utilization, result->note);
	}
	fputc('\n', page->out);
}

static void print_baseline(const struct page *page, const struct gate_report *report)
{
	AUTO_FREE char *title = xasprintf("tolerance %g%%", 100 * report->tolerance);

	start_row(page, "Baseline", STYLE_BOLD, title, MIN_SUBJECT_COLUMNS, BASELINE_COLUMNS);
	fprintf(page->out, "%*s%*s%*s%*s%*s\n", VALUE_COLUMNS, "before", VALUE_COLUMNS, "now",
		SHARE_COLUMNS, "change", SHARE_COLUMNS, "margin", SHARE_COLUMNS, "used");
	vec_for_each(result, &report->baseline) {
		AUTO_FREE char *subject =
			xasprintf("%s%s", result->name, result->per_request ? " per request" : "");

		start_row(page, outcomes[result->outcome].label, outcomes[result->outcome].style,
			  subject, MIN_SUBJECT_COLUMNS, BASELINE_COLUMNS);
		print_number(page, result->before);
		print_number(page, result->after);
		print_share(page, "+", result->change);
		print_share(page, "", result->margin);
		end_row(page, result->utilization, result->note);
	}
	fputc('\n', page->out);
}

void render_gate_text(const struct page *page, const struct gate_report *report)
{
	struct gate_tally tally = gate_tally(report);
	struct list counts = { 0 };

	if (report->budgets.len)
		print_budgets(page, report);
	if (report->baseline.len)
		print_baseline(page, report);
	for (int outcome = 0; outcome < OUTCOMES; outcome++)
		if (tally.of[outcome])
			list_add(&counts, "%zu %s", tally.of[outcome], outcomes[outcome].id);
	page_styled(page, tally.overall == OUTCOME_OK ? "PASSED" : outcomes[tally.overall].label,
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
