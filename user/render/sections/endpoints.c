/* The table of endpoints, short for the summary or whole. */
#include <math.h>

#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "render/sections/sections.h"
#include "render/text/bars.h"
#include "render/text/endpoints.h"
#include "render/text/table.h"

#define FIGURE_COLUMNS 8
#define SHARE_COLUMNS 5
#define MOSTLY_COLUMNS 22
#define FIGURES_COLUMNS (4 * (FIGURE_COLUMNS + 1) + 2 + MOSTLY_COLUMNS)
#define SHARES_COLUMNS (2 * (SHARE_COLUMNS + 1) + 1)

static void add_all(struct table *table, const struct profile *profile)
{
	const struct requests *requests = &profile->requests;

	table_add(table, CELLS("all",
			       figure_or_dash(requests->count_error > 0, requests->per_second,
					      figure_number)
				       .text,
			       figure_or_dash(requests->response_ms_error.mean > 0,
					      requests->response_ms.mean, figure_ms)
				       .text,
			       figure_or_dash(requests->response_ms_error.p99 > 0,
					      requests->response_ms.p99, figure_ms)
				       .text,
			       figure_or_dash(false, requests->demand_ms, figure_ms).text, "", "",
			       label_of_all_time(profile).text));
}

static bool has_process(const struct endpoint *endpoint)
{
	return *text_or_empty(endpoint->process);
}

static void add_endpoint(struct table *table, const struct profile *profile,
			 const struct endpoint *endpoint)
{
	bool sampled = endpoint->count_error > 0, counts = endpoint_has_requests(endpoint);
	bool shared = has_process(endpoint) &&
		      vec_find(each, &profile->requests.endpoints,
			       has_process(each) && !text_is(each->process, endpoint->process));
	AUTO_FREE char *name = xasprintf("%s%s%s", shared ? endpoint->process : "",
					 shared ? ": " : "", text_or_empty(endpoint->name));

	table_add(
		table,
		CELLS(name,
		      figure_or_dash(sampled, counts ? endpoint->per_second : NAN, figure_number)
			      .text,
		      figure_or_dash(sampled, endpoint->response_ms.mean, figure_ms).text,
		      figure_or_dash(sampled, endpoint->response_ms.p99, figure_ms).text,
		      figure_demand(profile, endpoint).text,
		      figure_if(true, endpoint->cpu_share, figure_share).text,
		      figure_if(true, count_value(endpoint->errors) / count_value(endpoint->count),
				figure_share)
			      .text,
		      label_of_endpoint_time(profile, endpoint).text));
}

static bool is_listed(const struct endpoint *endpoint, bool whole)
{
	if (endpoint_has_requests(endpoint))
		return endpoint->count || endpoint->cpu_share >= 0.005;
	return whole && (endpoint->kind == ENDPOINT_NONE || endpoint->cpu_share >= 0.005);
}

size_t section_endpoints(const struct page *page, size_t most, bool whole)
{
	int name_columns = (int)(page->columns ?: PAGE_COLUMNS) - FIGURES_COLUMNS -
			   (whole ? SHARES_COLUMNS : 0);
	struct table table = {
		.columns = { { .title = "", name_columns, whole ? COLUMN_WHOLE : COLUMN_TEXT },
			     { .title = "X req/s", FIGURE_COLUMNS },
			     { .title = "R", FIGURE_COLUMNS },
			     { .title = "p99", FIGURE_COLUMNS, .spare = !whole },
			     { .title = "D", FIGURE_COLUMNS },
			     { .title = "CPU", whole ? SHARE_COLUMNS : 0 },
			     { .title = "errors", whole ? SHARE_COLUMNS + 1 : 0 },
			     { .title = "mostly", MOSTLY_COLUMNS, COLUMN_TEXT } }
	};
	size_t count = 0;

	if (!page->profile->narrowed.seen || page->profile->requests.endpoints.len > 1)
		add_all(&table, page->profile);
	vec_for_each(endpoint, &page->profile->requests.endpoints)
		if (is_listed(endpoint, whole) &&
		    (!endpoint_has_requests(endpoint) || count++ < most))
			add_endpoint(&table, page->profile, endpoint);
	table_print(page, &table);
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
