/*
 * A table that fits its page. Where the widths that its columns ask for do not, it closes up the
 * figures, cuts the texts, leaves out the spare columns, and at last goes on in a second table
 * below.
 */
#pragma once

#include "render/text/page.h"

#define MOST_COLUMNS 10
#define REST_OF_LINE (-1) /* as the width of the last column, a text */

enum column_kind {
	COLUMN_FIGURE, /* aligned right, and given the room that it needs */
	COLUMN_TEXT,   /* aligned left, and cut at its end */
	COLUMN_PATH,   /* cut at its start */
	COLUMN_FUNCTION,
	COLUMN_WHOLE, /* a text that has a line of its own if it does not fit */
};

struct table_column {
	const char *title;
	int width; /* 0 leaves the column out */
	enum column_kind kind;
	bool spare;
};

/* The first column that is a text names the row. Only `columns` is the caller's to fill. */
struct table {
	struct table_column columns[MOST_COLUMNS];
	string_list cells;
};

/* Takes CELLS(), one for each column. */
void table_add(struct table *table, const char *const *cells);
/* Prints the titles and the rows, and frees the rows. */
void table_print(const struct page *page, struct table *table);
