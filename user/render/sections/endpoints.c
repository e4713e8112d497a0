/* The table of endpoints, short for the summary or whole. */
#include <math.h>
#include <string.h>

#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "render/sections/sections.h"
#include "render/text/bars.h"
#include "render/text/endpoints.h"
#include "util/escape.h"

#define FIGURE_COLUMNS 8
#define SHARE_COLUMNS 5
#define MOSTLY_COLUMNS 22
#define LEAST_NAME_COLUMNS 12

struct table {
	const struct page *page;
	int name_columns;
	int widths[6];
	bool spells_out; /* a name that does not fit has a line of its own */
};

static void print_cells(const struct table *table, const char *name, const char *const *cells,
			const char *remark)
{
	size_t taken = (size_t)table->name_columns + 2;

	for (size_t i = 0; i < ARRAY_LEN(table->widths); i++)
		taken += table->widths[i] ? (size_t)table->widths[i] + 1 : 0;
	if (table->spells_out && escaped_width(name) > (size_t)table->name_columns) {
		AUTO_FREE char *line = escaped_clip(name, page_columns(table->page));

		fprintf(table->page->out, "%s\n", line);
		name = "";
	}
	page_row(table->page, name, table->name_columns, table->widths, cells);
	fprintf(table->page->out, "%s%s\n", *remark ? "  " : "",
		figure_clip(remark, page_columns(table->page) - taken).text);
}

static void print_all(const struct table *table)
{
	const struct profile *profile = table->page->profile;
	const struct requests *requests = &profile->requests;

	print_cells(
		table, "all",
		CELLS(figure_or_dash(requests->count_error > 0, requests->per_second, figure_number)
			      .text,
		      figure_or_dash(requests->response_ms_error.mean > 0,
				     requests->response_ms.mean, figure_ms)
			      .text,
		      figure_or_dash(requests->response_ms_error.p99 > 0, requests->response_ms.p99,
				     figure_ms)
			      .text,
		      figure_or_dash(false, requests->demand_ms, figure_ms).text, "", ""),
		label_of_all_time(profile).text);
}

static void print_endpoint(const struct table *table, const struct endpoint *endpoint)
{
	const struct profile *profile = table->page->profile;
	bool sampled = endpoint->count_error > 0, counts = endpoint_has_requests(endpoint);
	bool shared =
		vec_find(each, &profile->requests.endpoints,
			 endpoint_has_requests(each) && !text_is(each->process, endpoint->process));
	AUTO_FREE char *name =
		xasprintf("%s%s%s", shared && counts ? text_or_empty(endpoint->process) : "",
			  shared && counts ? ": " : "", text_or_empty(endpoint->name));

	print_cells(
		table, name,
		CELLS(figure_or_dash(sampled, counts ? endpoint->per_second : NAN, figure_number)
			      .text,
		      figure_or_dash(sampled, endpoint->response_ms.mean, figure_ms).text,
		      figure_or_dash(sampled, endpoint->response_ms.p99, figure_ms).text,
		      figure_demand(profile, endpoint).text,
		      figure_if(true, endpoint->cpu_share, figure_share).text,
		      figure_if(true, count_value(endpoint->errors) / count_value(endpoint->count),
				figure_share)
			      .text),
		label_of_endpoint_time(profile, endpoint).text);
}

static bool is_listed(const struct endpoint *endpoint, bool whole)
{
	if (endpoint_has_requests(endpoint))
		return endpoint->count || endpoint->cpu_share >= 0.005;
	return whole && (endpoint->kind == ENDPOINT_NONE || endpoint->cpu_share >= 0.005);
}

size_t section_endpoints(const struct page *page, size_t most, bool whole)
{
	int extra = whole ? SHARE_COLUMNS + 1 : 0;
	struct table table = { page,
			       LEAST_NAME_COLUMNS,
			       { FIGURE_COLUMNS, FIGURE_COLUMNS, FIGURE_COLUMNS, FIGURE_COLUMNS,
				 whole ? SHARE_COLUMNS : 0, extra },
			       whole };
	size_t count = 0;

	table.name_columns = (int)page_columns(page) - 4 * (FIGURE_COLUMNS + 1) - MOSTLY_COLUMNS -
			     2 - (whole ? 2 * extra + 1 : 0);
	print_cells(&table, "", CELLS("X req/s", "R", "p99", "D", "CPU", "errors"), "mostly");
	if (!page->profile->narrowed.seen || page->profile->requests.endpoints.len > 1)
		print_all(&table);
	vec_for_each(endpoint, &page->profile->requests.endpoints)
		if (is_listed(endpoint, whole) &&
		    (!endpoint_has_requests(endpoint) || count++ < most))
			print_endpoint(&table, endpoint);
	return count;
}

void section_nameless(const struct page *page, double least_share)
{
	const struct requests *requests = &page->profile->requests;
	const char *label = "No name";

	vec_for_each(each, &requests->endpoints) {
		double share = count_value(each->count) / (double)requests->count;

		if (each->kind != ENDPOINT_UNNAMED || !(share > 0 && share >= least_share))
			continue;
		page_paragraph(page, label, 3, "%s of the %ss: %s", figure_share(share).text,
			       unit_name(page->profile), text_or_empty(each->why));
		label = "";
	}
}
