#include "render/reports/reports.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "render/text/page.h"
#include "util/alloc.h"
#include "util/escape.h"

#define NAME_COLUMNS 38
#define FIGURES_COLUMNS 56 /* with the indent, and "  unsure" */
#define FILE_COLUMNS 36
#define MOST_REAL_ROWS 12
#define MOST_OTHER_ROWS 3

static struct figure figure_value(const struct diff_row *row, double value)
{
	if (isnan(value))
		return (struct figure){ "not measured" };
	if (value == 0)
		return (struct figure){ "0" };
	if (row->unit == DIFF_MS)
		return figure_ms(value);
	if (row->unit == DIFF_BYTES)
		return figure_bytes(value);
	if (row->unit == DIFF_SHARE)
		return figure_share(value);
	return figure_format("%s%s", figure_number(value).text,
			     row->unit == DIFF_PER_SECOND ? "/s" : "");
}

static struct figure figure_change(const struct diff_row *row)
{
	if (row->change == 0)
		return (struct figure){ "0%" };
	if (isnan(row->relative))
		return isnan(row->change) ? (struct figure){ "" } : (struct figure){ "new" };
	if (row->relative >= 9)
		return figure_format("x%s", figure_number(row->relative + 1).text);
	return figure_format(fabs(row->relative) < 0.1 ? "%+.1f%%" : "%+.0f%%",
			     100 * row->relative);
}

/* In the terms of the change beside it, where that is a share. */
static struct figure figure_noise(const struct diff_row *row)
{
	double share = row->noise / row->before;

	if (isnan(row->noise))
		return (struct figure){ "" };
	return figure_format("±%s", share < 9 ? figure_share(share).text
					      : figure_value(row, row->noise).text);
}

static struct figure figure_signed_ms(double ms)
{
	return figure_format("%c%s", ms < 0 ? '-' : '+', figure_ms(fabs(ms)).text);
}

/* What the figures and the word after them leave for a row's name. */
static int name_columns(const struct page *page)
{
	return MIN((int)page_columns(page) - FIGURES_COLUMNS, NAME_COLUMNS);
}

static void print_cells(const struct page *page, const char *name, const char *const *cells)
{
	int columns = name_columns(page);

	fputs("  ", page->out);
	if (columns < NAME_COLUMNS && (int)escaped_width(name) > columns) {
		fprintf(page->out, "%s\n  ", figure_clip(name, page_columns(page) - 2).text);
		name = "";
	}
	page_row(page, name, columns, (const int[]){ 12, 12, 9, 9 }, cells);
}

static void print_row(const struct page *page, const struct diff_row *row)
{
	AUTO_FREE char *placed = xasprintf("%s (%s)", row->name, row->where);
	bool bold = row->real && page->colour;

	if (bold)
		fputs("\033[" STYLE_BOLD "m", page->out);
	print_cells(page, *row->where && escaped_width(placed) <= NAME_COLUMNS ? placed : row->name,
		    CELLS(figure_value(row, row->before).text, figure_value(row, row->after).text,
			  figure_change(row).text, figure_noise(row).text));
	if (row->real)
		fputs("  real", page->out);
	else if (row->verdict == CHANGE_UNSURE)
		fputs("  unsure", page->out);
	fputs(bold ? "\033[0m\n" : "\n", page->out);
}

static void print_section(const struct page *page, const struct diff_section *section)
{
	bool whole = section->id == SECTION_HEADLINE;
	size_t real = 0, other = 0, hidden = 0;

	fputc('\n', page->out);
	page_label(page, section->title, STYLE_BOLD);
	fputc('\n', page->out);
	vec_for_each(row, &section->rows) {
		if (whole || (row->real ? ++real <= MOST_REAL_ROWS : ++other <= MOST_OTHER_ROWS))
			print_row(page, row);
		else
			hidden++;
	}
	if (real > MOST_REAL_ROWS)
		fprintf(page->out, "  %zu more in --json, of which %zu real\n", hidden,
			real - MOST_REAL_ROWS);
	else if (hidden)
		fprintf(page->out, "  %zu more in --json, none of them real\n", hidden);
	if (!section->rows.len &&
	    strncmp(section->note, "Not measured", strlen("Not measured")) != 0)
		fputs("  None on either side.\n", page->out);
	else
		page_paragraph(page, "", 3, "%s", section->note);
}

static void print_side(const struct page *page, const char *label, const struct diff_side *side)
{
	AUTO_FREE char *file = page_tail(side->file, FILE_COLUMNS);
	bool served = side->requests != UNKNOWN_COUNT;

	page_paragraph(page, label, 2, "%s: %s, %s, %s %s, %s requests, %s", file,
		       figure_name(side->target).text, figure_s(side->seconds).text,
		       figure_number(side->cores).text, side->cores == 1 ? "core" : "cores",
		       served ? figure_count(side->requests).text : "no",
		       figure_name(enum_name(verdict_kind_names, side->verdict.kind)).text);
}

static const char *style_of(enum diff_outcome outcome)
{
	if (outcome == DIFF_WORSE)
		return STYLE_BAD;
	return outcome == DIFF_BETTER ? STYLE_GOOD : STYLE_BOLD;
}

void write_text_diff(const struct page *page, const struct diff *diff)
{
	AUTO_FREE char *label = xstrdup(diff_outcome_names[diff->outcome]);

	for (char *c = label; *c; c++)
		*c = (char)toupper((unsigned char)*c);
	page_styled(page, label, style_of(diff->outcome), 4, "%s", diff->summary);
	fputc('\n', page->out);
	print_side(page, "Before", &diff->before);
	print_side(page, "After", &diff->after);
	if (diff->demand_change.seen)
		page_paragraph(page, "D", 2, "%s by what requests cost, and %s by their mix.",
			       figure_signed_ms(diff->demand_change.by_cost_ms).text,
			       figure_signed_ms(diff->demand_change.by_mix_ms).text);
	vec_for_each(warning, &diff->warnings)
		page_styled(page, "Warning", STYLE_WARNING, 3, "%s", *warning);
	fputc('\n', page->out);
	page_text(page, "Only a change that is larger than its noise is marked real.");
	print_cells(page, "", CELLS("before", "after", "change", "noise"));
	for (int leading = 1; leading >= 0; leading--)
		vec_for_each(section, &diff->sections)
			if (leading == (section->id == SECTION_HEADLINE ||
					section->id >= SECTION_ENDPOINT_DEMAND))
				print_section(page, section);
}
