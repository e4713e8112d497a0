#include "render/text/table.h"

#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"
#include "util/escape.h"

#define MOST_FIGURE_COLUMNS 24 /* only a damaged profile has a longer one */
#define LEAST_TEXT_COLUMNS 16
#define ROOMY_TEXT_COLUMNS 26 /* a spare column goes before a text is cut to less */

/* The width of each column; 0 for one that is not shown. */
struct widths {
	int of[MOST_COLUMNS];
};

static int count_columns(const struct table *table)
{
	int count = 0;

	while (count < MOST_COLUMNS && table->columns[count].title)
		count++;
	return count;
}

void table_add(struct table *table, const char *const *cells)
{
	for (int i = 0; i < count_columns(table); i++)
		*vec_push(&table->cells) = xstrdup(cells[i] ?: "");
}

static bool is_text(const struct table *table, int column)
{
	return table->columns[column].kind != COLUMN_FIGURE;
}

static int widest_cell(const struct table *table, int column)
{
	size_t widest = MAX(escaped_width(table->columns[column].title), 1);

	for (size_t i = column; i < table->cells.len; i += count_columns(table))
		widest = MAX(widest, escaped_width(table->cells.items[i]));
	return (int)widest;
}

/* `before` is the column that is shown to its left, or -1. */
static int gap(const struct table *table, int before, int column)
{
	if (before < 0)
		return 0;
	return is_text(table, column) && !is_text(table, before) ? 2 : 1;
}

static bool fits(const struct page *page, const struct table *table, const struct widths *widths)
{
	int total = 0;

	for (int i = 0, before = -1; i < MOST_COLUMNS; i++) {
		if (!widths->of[i])
			continue;
		total += gap(table, before, i) + widths->of[i];
		before = i;
	}
	return total <= (int)page_columns(page);
}

/* Takes from the widest text, for as long as that is needed and it has more than `least`. */
static struct widths with_texts_cut(const struct page *page, const struct table *table,
				    struct widths widths, int least)
{
	while (!fits(page, table, &widths)) {
		int widest = -1;

		for (int i = 0; i < MOST_COLUMNS; i++)
			if (is_text(table, i) && widths.of[i] > least &&
			    (widest < 0 || widths.of[i] >= widths.of[widest]))
				widest = i;
		if (widest < 0)
			break;
		widths.of[widest]--;
	}
	return widths;
}

/* Before any text is cut for want of room. */
static struct widths choose_widths(const struct page *page, const struct table *table)
{
	struct widths asked = { 0 }, close = { 0 };

	for (int i = 0; i < count_columns(table); i++) {
		int width = table->columns[i].width, widest = width ? widest_cell(table, i) : 0;

		if (width == REST_OF_LINE)
			width = MIN(widest, PAGE_COLUMNS);
		if (!is_text(table, i))
			widest = MIN(widest, MOST_FIGURE_COLUMNS);
		asked.of[i] = is_text(table, i) ? width : MAX(width, widest);
		close.of[i] = is_text(table, i) ? MIN(width, widest) : widest;
	}
	if (fits(page, table, &asked))
		return asked;
	for (int i = MOST_COLUMNS; i--;) {
		struct widths cut = with_texts_cut(page, table, close, ROOMY_TEXT_COLUMNS);

		if (table->columns[i].spare && !fits(page, table, &cut))
			close.of[i] = 0;
	}
	return close;
}

static char *cut_cell(enum column_kind kind, const char *text, int width)
{
	if (kind == COLUMN_PATH)
		return page_tail(text, width);
	if (kind == COLUMN_FUNCTION)
		return xstrdup(figure_function_in(text, width).text);
	return escaped_clip(text, width);
}

static void print_row(const struct page *page, const struct table *table,
		      const struct widths *widths, const char *const *cells)
{
	int blanks = 0; /* held back, so that no line ends in them */

	for (int i = 0, before = -1; i < MOST_COLUMNS; i++) {
		enum column_kind kind = table->columns[i].kind;

		if (!widths->of[i])
			continue;

		bool apart = kind == COLUMN_WHOLE && (int)escaped_width(cells[i]) > widths->of[i];
		AUTO_FREE char *shown =
			cut_cell(kind, cells[i], apart ? (int)page_columns(page) : widths->of[i]);
		int padding = widths->of[i] - (apart ? 0 : (int)escaped_width(shown));

		blanks += gap(table, before, i) + (is_text(table, i) ? 0 : padding);
		if (*shown) {
			fprintf(page->out, "%*s%s%s", blanks, "", shown, apart ? "\n" : "");
			blanks = 0;
		}
		blanks += is_text(table, i) ? padding : 0;
		before = i;
	}
	fputc('\n', page->out);
}

static void print_part(const struct page *page, const struct table *table, struct widths widths)
{
	const char *titles[MOST_COLUMNS] = { 0 };

	widths = with_texts_cut(page, table, widths, LEAST_TEXT_COLUMNS);
	for (int i = 0; i < count_columns(table); i++)
		titles[i] = table->columns[i].title;
	print_row(page, table, &widths, titles);
	for (size_t i = 0; i < table->cells.len; i += count_columns(table))
		print_row(page, table, &widths, (const char *const *)&table->cells.items[i]);
}

void table_print(const struct page *page, struct table *table)
{
	const struct widths all = choose_widths(page, table);
	struct widths names = { 0 }, part;
	int name = 0;

	while (name < MOST_COLUMNS && !(all.of[name] && is_text(table, name)))
		name++;
	if (name < MOST_COLUMNS)
		names.of[name] = all.of[name];
	part = names;
	for (int i = 0; i < MOST_COLUMNS; i++) {
		struct widths wider = part;

		wider.of[i] = all.of[i];
		wider = with_texts_cut(page, table, wider, LEAST_TEXT_COLUMNS);
		if (!fits(page, table, &wider) && memcmp(&part, &names, sizeof(part)) != 0) {
			print_part(page, table, part);
			fputc('\n', page->out);
			part = names;
		}
		part.of[i] = all.of[i];
	}
	print_part(page, table, part);
	strings_free(&table->cells);
}
