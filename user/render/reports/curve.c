#include "render/reports/reports.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "render/text/table.h"
#include "util/alloc.h"

#define PLOT_ROWS 13
#define PLOT_COLUMNS 73
#define TICK_ROWS 4
#define TICKS 4 /* on the X axis, after the one at 0 */
#define AXIS_COLUMNS 10
#define POINT_COLUMNS 24
#define X_TITLE "  X, a second"
#define MOST_TABLE_ROWS 20
/* A ceiling farther off than this many times the highest X would squeeze the points together. */
#define FARTHEST_MARK 4

/* X from 0, and R on a logarithmic scale. Row 0 is the lowest. */
struct plot {
	double most_per_second, least_ms, most_ms;
	int columns; /* up to PLOT_COLUMNS */
	char cells[PLOT_ROWS][PLOT_COLUMNS];
};

/* -1 outside the plot. */
static int cell_of(double share, int cells)
{
	return share >= 0 && share <= 1 ? (int)lround(share * (cells - 1)) : -1;
}

static void plot_point(struct plot *plot, double per_second, double ms, char mark)
{
	int column = cell_of(per_second / plot->most_per_second, plot->columns);
	int row =
		cell_of(log(ms / plot->least_ms) / log(plot->most_ms / plot->least_ms), PLOT_ROWS);

	if (column >= 0 && row >= 0)
		plot->cells[row][column] = mark;
}

/* Returns whether it is within the plot. */
static bool plot_upright(struct plot *plot, double per_second, char mark)
{
	int column = cell_of(per_second / plot->most_per_second, plot->columns);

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

static struct plot empty_plot(const struct page *page, const struct curve *curve)
{
	int room = (int)page_columns(page) - AXIS_COLUMNS - 3;
	double highest = curve->points.items[curve->points.len - 1].per_second;
	struct plot plot = { highest, curve->base_ms, 2 * curve->base_ms,
			     .columns = MIN(room / TICKS * TICKS + 1, PLOT_COLUMNS) };

	if (curve->ceiling.projected <= FARTHEST_MARK * highest)
		plot.most_per_second = fmax(highest, curve->ceiling.projected);
	vec_for_each(point, &curve->points)
		plot.most_ms = fmax(plot.most_ms, point->response_ms);
	memset(plot.cells, ' ', sizeof(plot.cells));
	return plot;
}

static void print_cells(const struct page *page, const struct plot *plot)
{
	int tick_columns = plot->columns / TICKS;

	for (int row = PLOT_ROWS; row-- > 0;) {
		double ms = plot->least_ms *
			    pow(plot->most_ms / plot->least_ms, row / (PLOT_ROWS - 1.0));
		int length = plot->columns;

		while (length && plot->cells[row][length - 1] == ' ')
			length--;
		page_cell(page, row % TICK_ROWS ? "" : figure_ms(ms).text, AXIS_COLUMNS);
		fprintf(page->out, " %s%.*s\n", row % TICK_ROWS ? "│" : "┤", length,
			plot->cells[row]);
	}
	fprintf(page->out, "%*s └", AXIS_COLUMNS, "");
	for (int column = 0; column < plot->columns; column++)
		fputs(column % tick_columns ? "─" : "┬", page->out);
	fputc('\n', page->out);
	for (int column = 0; column < plot->columns; column += tick_columns)
		page_cell(page,
			  figure_number(plot->most_per_second * column / (plot->columns - 1)).text,
			  column ? tick_columns : AXIS_COLUMNS + 3);
	if (AXIS_COLUMNS + 2 + plot->columns + strlen(X_TITLE) > page_columns(page))
		fprintf(page->out, "\n%*s", AXIS_COLUMNS, "");
	fputs(X_TITLE "\n", page->out);
}

static void print_plot(const struct page *page, const struct curve *curve)
{
	struct plot plot = empty_plot(page, curve);
	bool knee = plot_upright(&plot, curve->knee.per_second, ':');
	bool ceiling = plot_upright(&plot, curve->ceiling.projected, '|');
	struct figure legend = figure_format(
		"o measured%s%s%s", isnan(curve->ceiling.measured) ? "" : "   # saturated",
		knee ? "   : knee" : "", ceiling ? "   | projected ceiling" : "");

	for (size_t i = 1; i < curve->points.len; i++)
		plot_segment(&plot, &curve->points.items[i - 1], &curve->points.items[i]);
	vec_for_each(point, &curve->points)
		plot_point(&plot, point->per_second, point->response_ms,
			   point->saturated ? '#' : 'o');
	page_text(page, "Mean R of %s, on a log scale", figure_name(curve->target).text);
	print_cells(page, &plot);
	fprintf(page->out, "%*s%s\n",
		(int)MIN(AXIS_COLUMNS + 2, page_columns(page) - strlen(legend.text)), "",
		legend.text);
}

static void print_points(const struct page *page, const struct curve *curve)
{
	size_t count = curve->points.len, rows = count < MOST_TABLE_ROWS ? count : MOST_TABLE_ROWS;
	struct table table = { .columns = { { .title = "", POINT_COLUMNS, COLUMN_PATH },
					    { .title = "X", 9 },
					    { .title = "R", 9 },
					    { .title = "p99", 9 },
					    { .title = "D", 9 },
					    { .title = "U", 9 },
					    { .title = "ceiling", 9 },
					    { .title = "", 9, COLUMN_TEXT, .spare = true } } };

	for (size_t row = 0; row < rows; row++) {
		const struct curve_point *point =
			&curve->points.items[row ? row * (count - 1) / (rows - 1) : 0];

		table_add(&table,
			  CELLS(point->label, figure_number(point->per_second).text,
				figure_ms(point->response_ms).text, figure_ms(point->p99_ms).text,
				figure_ms(point->demand_ms).text,
				figure_share(point->utilization).text,
				figure_number(point->ceiling).text,
				point->saturated ? "saturated" : ""));
	}
	table_print(page, &table);
	if (rows < count)
		fprintf(page->out, "%zu more in --json\n", count - rows);
}

void write_text_curve(const struct page *page, const struct curve *curve)
{
	page_paragraph(page, "CURVE", 3, "%s", curve->summary);
	fputc('\n', page->out);
	print_plot(page, curve);
	fputc('\n', page->out);
	print_points(page, curve);
	fputc('\n', page->out);
	page_paragraph(page, "Knee", 3, "%s", curve->knee.text);
	page_paragraph(page, "Ceiling", 4, "%s", curve->ceiling.text);
	vec_for_each(warning, &curve->warnings)
		page_styled(page, "Warning", STYLE_WARNING, 3, "%s", *warning);
}
