#include "render/reports/reports.h"

#include <inttypes.h>
#include <jansson.h>

#include "profile/job.h"
#include "profile/stacks.h"
#include "util/alloc.h"
#include "render/sections/sections.h"

#define PARAGRAPH_LINES 12
#define LINE_NUMBER_COLUMNS 13

static void print_place(const struct page *page, const struct finding *finding,
			const struct quote *quote)
{
	AUTO_FREE char *path = page_tail(quote->path ?: finding->file,
					 page_columns(page) - LABEL_COLUMNS - LINE_NUMBER_COLUMNS);

	page_line(page, "  Where", "%s:%" PRId64, path, finding->line);
	if (quote->text)
		page_line(page, "", "| %s", quote->text);
	else
		page_line(page, "",
			  "(that line is not at hand; --source-dir says where the tree is)");
	if (quote->newer)
		page_line(page, "",
			  "(the file is newer than the profile, so the line may have moved)");
}

static void print_part(const struct page *page, const char *label, const char *text)
{
	if (*text_or_empty(text))
		page_paragraph(page, label, PARAGRAPH_LINES, "%s", text);
}

static void print_finding(const struct page *page, size_t index, const struct quote *quote)
{
	const struct finding *finding = &page->profile->findings.items[index];
	AUTO_FREE char *label = xasprintf("Finding %zu", index + 1);
	AUTO_FREE char *title = finding_headline(finding);

	page_styled(page, label, STYLE_WARNING, 1, "%s", title);
	print_part(page, "  Evidence", finding->text);
	if (finding->line > 0 && *text_or_empty(finding->file))
		print_place(page, finding, quote);
	print_part(page, "  Try", finding->advice);
	print_part(page, "  Gain", finding->gain);
	fputc('\n', page->out);
}

void doctor_text(const struct page *page, const struct diagnosis *diagnosis)
{
	bool is_batch = job_is_batch(page->profile);

	page_title(page);
	/* No rule looks at the order of a job's steps, which is the first thing to change. */
	if (is_batch) {
		print_part(page, "Job", page->profile->verdict.text);
		fputc('\n', page->out);
	}
	for (size_t i = 0; i < diagnosis->quotes.len; i++)
		print_finding(page, i, &diagnosis->quotes.items[i]);
	if (!diagnosis->quotes.len && !is_batch) {
		page_styled(page, "Findings", STYLE_GOOD, 1,
			    "None: there is nothing to fix in what this profile measured.");
		fputc('\n', page->out);
	}
	vec_for_each(gap, &diagnosis->unchecked)
		page_paragraph(page, gap == diagnosis->unchecked.items ? "Unchecked" : "", 2,
			       "%s: %s.", gap->what, gap->reason);
}

static json_t *finding_json(const struct finding *finding, const struct quote *quote)
{
	json_t *source = quote->text ? json_pack("{s:s, s:s, s:b}", "path", quote->path, "text",
						 quote->text, "newer_than_profile", quote->newer)
				     : NULL;

	return must(json_pack(
		"{s:s, s:s, s:s, s:s, s:s, s:I, s:o?, s:s, s:o?, s:o?, s:o?, s:o?}", "id",
		text_or_empty(finding->id), "text", text_or_empty(finding->text), "advice",
		text_or_empty(finding->advice), "function", text_or_empty(finding->function),
		"file", text_or_empty(finding->file), "line",
		(json_int_t)(finding->line > 0 ? finding->line : 0), "cost",
		json_real(finding->cost), "gain", text_or_empty(finding->gain), "gain_share",
		json_real(finding->gain_share), "speedup", json_real(finding->speedup),
		"speedup_unqueued", json_real(finding->speedup_unqueued), "source", source));
}

void doctor_json(const struct page *page, const struct diagnosis *diagnosis)
{
	json_t *findings = must(json_array()), *unchecked = must(json_array()), *document;

	for (size_t i = 0; i < diagnosis->quotes.len; i++)
		json_array_append_new(findings, finding_json(&page->profile->findings.items[i],
							     &diagnosis->quotes.items[i]));
	vec_for_each(gap, &diagnosis->unchecked)
		json_array_append_new(unchecked,
				      must(json_pack("{s:s, s:s, s:s}", "id", gap->id, "what",
						     gap->what, "reason", gap->reason)));
	document = must(json_pack("{s:o, s:o}", "findings", findings, "unchecked", unchecked));
	json_dumpf(document, page->out,
		   JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
	fputc('\n', page->out);
	json_decref(document);
}
