#include "render/reports/reports.h"

#include <math.h>
#include <string.h>

#include "render/text/page.h"
#include "util/alloc.h"

#define PLOT_ROWS 13
#define PLOT_COLUMNS 73
#define TICK_ROWS 4
#define TICK_COLUMNS 18
#define AXIS_COLUMNS 10
#define POINT_COLUMNS 24
#define MOST_TABLE_ROWS 20
/* A ceiling farther off than this many times the highest X would squeeze the points together. */
#define FARTHEST_MARK 4

/* X from 0, and R on a logarithmic scale. Row 0 is the lowest. */
struct plot {
	double most_per_second, least_ms, most_ms;
	char cells[PLOT_ROWS][PLOT_COLUMNS];
};

/* -1 outside the plot. */
static int cell_of(double share, int cells)
{
	return share >= 0 && share <= 1 ? (int)lround(share * (cells - 1)) : -1;
}

static void plot_point(struct plot *plot, double per_second, double ms, char mark)
{
	int column = cell_of(per_second / plot->most_per_second, PLOT_COLUMNS);
	int row =
		cell_of(log(ms / plot->least_ms) / log(plot->most_ms / plot->least_ms), PLOT_ROWS);

	if (column >= 0 && row >= 0)
		plot->cells[row][column] = mark;
}

/* Returns whether it is within the plot. */
static bool plot_upright(struct plot *plot, double per_second, char mark)
{
	int column = cell_of(per_second / plot->most_per_second, PLOT_COLUMNS);

	for (int row = 0; column >= 0 && row < PLOT_ROWS; row++)
		plot->cells[row][column] = mark;
	return column >= 0;
}

static void plot_segment(struct plot *plot, const struct curve_point *from,
			 const struct curve_point *to)
{
	for (int step = 1; step < PLOT_COLUMNS; step++) {
		double share = (double)step / PLOT_COLUMNS;

		plot_point(plot, from->per_second + share * (to->per_second - from->per_second),
			   1 / ((1 - share) / from->response_ms + share / to->response_ms), '.');
	}
}

static struct plot empty_plot(const struct curve *curve)
{
	double highest = curve->points.items[curve->points.len - 1].per_second;
	struct plot plot = { highest, curve->base_ms, 2 * curve->base_ms, { { 0 } } };

	if (curve->ceiling.projected <= FARTHEST_MARK * highest)
		plot.most_per_second = fmax(highest, curve->ceiling.projected);
	vec_for_each(point, &curve->points)
		plot.most_ms = fmax(plot.most_ms, point->response_ms);
	memset(plot.cells, ' ', sizeof(plot.cells));
	return plot;
}

static void print_cells(const struct page *page, const struct plot *plot)
{
	for (int row = PLOT_ROWS; row-- > 0;) {
		double ms = plot->least_ms *
			    pow(plot->most_ms / plot->least_ms, row / (PLOT_ROWS - 1.0));
		int length = PLOT_COLUMNS;

		while (length && plot->cells[row][length - 1] == ' ')
			length--;
		page_cell(page, row % TICK_ROWS ? "" : figure_ms(ms).text, AXIS_COLUMNS);
		fprintf(page->out, " %s%.*s\n", row % TICK_ROWS ? "│" : "┤", length,
			plot->cells[row]);
	}
	fprintf(page->out, "%*s └", AXIS_COLUMNS, "");
	for (int column = 0; column < PLOT_COLUMNS; column++)
		fputs(column % TICK_COLUMNS ? "─" : "┬", page->out);
	fputc('\n', page->out);
	for (int column = 0; column < PLOT_COLUMNS; column += TICK_COLUMNS)
		page_cell(page,
			  figure_number(plot->most_per_second * column / (PLOT_COLUMNS - 1)).text,
			  column ? TICK_COLUMNS : AXIS_COLUMNS + 3);
	fputs("  X, a second\n", page->out);
}

static void print_plot(const struct page *page, const struct curve *curve)
{
	struct plot plot = empty_plot(curve);
	bool knee = plot_upright(&plot, curve->knee.per_second, ':');
	bool ceiling = plot_upright(&plot, curve->ceiling.projected, '|');

	for (size_t i = 1; i < curve->points.len; i++)
		plot_segment(&plot, &curve->points.items[i - 1], &curve->points.items[i]);
	vec_for_each(point, &curve->points)
		plot_point(&plot, point->per_second, point->response_ms,
			   point->saturated ? '#' : 'o');
	fprintf(page->out, "Mean R of %s, on a log scale\n", figure_name(curve->target).text);
	print_cells(page, &plot);
	fprintf(page->out, "%*so measured%s%s%s\n", AXIS_COLUMNS + 2, "",
		isnan(curve->ceiling.measured) ? "" : "   # saturated", knee ? "   : knee" : "",
		ceiling ? "   | projected ceiling" : "");
}

static void print_row(const struct page *page, const char *label, const char *const *cells,
		      bool saturated)
{
	AUTO_FREE char *shown = page_tail(label, POINT_COLUMNS);

	page_row(page, shown, POINT_COLUMNS, (const int[]){ 9, 9, 9, 9, 9, 9 }, cells);
	fputs(saturated ? "  saturated\n" : "\n", page->out);
}

static void print_points(const struct page *page, const struct curve *curve)
{
	size_t count = curve->points.len, rows = count < MOST_TABLE_ROWS ? count : MOST_TABLE_ROWS;

	print_row(page, "", CELLS("X", "R", "p99", "D", "U", "ceiling"), false);
	for (size_t row = 0; row < rows; row++) {
		const struct curve_point *point =
			&curve->points.items[row ? row * (count - 1) / (rows - 1) : 0];

		print_row(page, point->label,
			  CELLS(figure_number(point->per_second).text,
				figure_ms(point->response_ms).text, figure_ms(point->p99_ms).text,
				figure_ms(point->demand_ms).text,
				figure_share(point->utilization).text,
				figure_number(point->ceiling).text),
			  point->saturated);
	}
	if (rows < count)
		fprintf(page->out, "%zu more in --json\n", count - rows);
}

void write_text_curve(FILE *out, const struct curve *curve, bool colour)
{
	const struct page page = { .out = out, .colour = colour };

	page_paragraph(&page, "CURVE", 3, "%s", curve->summary);
	fputc('\n', out);
	print_plot(&page, curve);
	fputc('\n', out);
	print_points(&page, curve);
	fputc('\n', out);
	page_paragraph(&page, "Knee", 3, "%s", curve->knee.text);
	page_paragraph(&page, "Ceiling", 4, "%s", curve->ceiling.text);
	vec_for_each(warning, &curve->warnings)
		page_styled(&page, "Warning", STYLE_WARNING, 3, "%s", *warning);
}
