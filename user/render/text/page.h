/* The text views' layout: a label at the left, and wrapped, escaped text beside it. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "render/text/figure.h"

#define PAGE_COLUMNS 100
#define LEAST_PAGE_COLUMNS 60
#define LABEL_COLUMNS 11
#define TEXT_COLUMNS (PAGE_COLUMNS - LABEL_COLUMNS)

/* The parameters of a terminal's SGR sequence. */
#define STYLE_BOLD "1"
#define STYLE_GOOD "1;32"
#define STYLE_WARNING "1;33"
#define STYLE_BAD "1;31"

#define CELLS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct page {
	FILE *out;
	const struct profile *profile;
	bool colour;
	const char *file; /* the saved profile's path, or NULL */
	size_t columns;	  /* that the view is meant for; 0 for PAGE_COLUMNS */
	size_t screen;	  /* the terminal's columns, which may be fewer; 0 without one */
};

/* As many items as fit on one line, and a count of the rest. */
struct list {
	char text[8 * TEXT_COLUMNS];
	size_t shown, left_out;
	size_t ends[TEXT_COLUMNS]; /* of the items in `text` */
};

/* What every line must fit: LEAST_PAGE_COLUMNS or more. */
size_t page_columns(const struct page *page);
/* Pads `text`, escaped, to `columns`; negative columns align it left, as in printf. */
void page_cell(const struct page *page, const char *text, int columns);
/* Each of the CELLS() after a space, aligned right. One whose width is 0 is left out. */
void page_cells(const struct page *page, const int *widths, const char *const *cells);
/* The start of a table's line: `name`, cut or padded to `columns`, and then the cells. */
void page_row(const struct page *page, const char *name, int columns, const int *widths,
	      const char *const *cells);
/* Escaped, with "..." for as much of its start as does not fit. The caller frees it. */
char *page_tail(const char *text, size_t columns);
void page_label(const struct page *page, const char *label, const char *style);
/*
 * Returns the lines written. Text past `max_lines` is cut with "...". A narrow screen gets as many
 * more lines as it needs for the same text.
 */
int page_styled(const struct page *page, const char *label, const char *style, int max_lines,
		const char *format, ...) __attribute__((format(printf, 5, 6)));
#define page_paragraph(page, label, ...) page_styled(page, label, STYLE_BOLD, __VA_ARGS__)
#define page_line(page, label, ...) page_paragraph(page, label, 1, __VA_ARGS__)
/* Wrapped text without a label. */
void page_text(const struct page *page, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The rest of a line that has reached column `first`, wrapped to lines that start in `indent`. */
void page_wrap(const struct page *page, const char *text, size_t first, size_t indent);
/* Says how many of `count` rows are past the first `shown`. `what` is "" or like " threads". */
void page_left_out(const struct page *page, size_t count, size_t shown, const char *what);
void list_add(struct list *list, const char *format, ...) __attribute__((format(printf, 2, 3)));
void page_list(const struct page *page, const char *label, const struct list *list);
/* The target, the window, the cores and the health. */
void page_heading(const struct page *page);
/* The heading, and an empty line. */
void page_title(const struct page *page);
/* `text`, after the kind of verdict and the health. */
void page_verdict(const struct page *page, int max_lines, const char *text);
/* Whether the target is the whole machine. */
bool page_is_machine(const struct page *page);
/* "per request" or "per round trip". */
struct figure page_per_unit(const struct page *page);
