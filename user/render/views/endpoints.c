/* One row for each endpoint, and then the largest ones in detail. */
#include <math.h>

#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "render/sections/sections.h"
#include "render/text/bars.h"
#include "render/text/endpoints.h"
#include "render/views/views.h"

#define MAX_ROWS 30
#define DETAILED_ROWS 5
#define MAX_PARTS 4
#define MAX_UPSTREAMS 5
#define LEAST_PART 0.03
#define LEAST_DETAILED 0.02 /* of the requests' time */

static struct figure error_of(double error, double value)
{
	return error >= 0.005 * value && value > 0
		       ? figure_format(" ±%s", figure_share(error / value).text)
		       : (struct figure){ "" };
}

static void print_cpu(const struct page *page, const struct endpoint *endpoint)
{
	if (isnan(endpoint->demand_ms)) {
		page_line(page, "D", "unavailable: no CPU sample fell in it. Try a higher -F.");
		return;
	}
	page_paragraph(
		page, "D", 3, "%s%s, by %s.%s", figure_demand(page->profile, endpoint).text,
		error_of(endpoint->demand_ms_error, endpoint->demand_ms).text,
		endpoint->demand_source == DEMAND_SAMPLES
			? "CPU samples"
			: figure_format("the clock in %s requests",
					figure_count(endpoint->traced.count).text)
				  .text,
		endpoint->unsure_share > UNSURE_RATIO
			? figure_format(" %s of that is unsure: it was shared with other requests.",
					figure_share(endpoint->unsure_share).text)
				  .text
			: "");
}

static void print_doubling(const struct page *page, const struct endpoint *endpoint)
{
	const struct profile *profile = page->profile;
	double headroom = endpoint->doubled.headroom;
	bool may_wait = headroom > 0 && profile->capacity.limited_by != CEILING_WAIT &&
			profile->verdict.kind != VERDICT_BUSY;

	if (!isfinite(endpoint->doubled.ceiling))
		return;
	page_paragraph(page, "If doubled", 2,
		       "the load would be %s/s and the ceiling ~%s/s: %s %s.%s",
		       figure_number(endpoint->doubled.per_second).text,
		       figure_number(endpoint->doubled.ceiling).text,
		       figure_share(headroom > 0 ? headroom : -headroom).text,
		       headroom > 0 ? "to spare" : "too much",
		       may_wait ? " That counts only CPU: a wait may stop it far sooner." : "");
}

static void print_details(const struct page *page, const struct endpoint *endpoint)
{
	const struct distribution *times = &endpoint->response_ms;
	const struct request_path *path = &endpoint->path;

	fputc('\n', page->out);
	page_paragraph(page, "Endpoint", 3, "%s", text_or_empty(endpoint->name));
	page_paragraph(page, "R", 2, "%s over %s%s request%s; p50 %s, p95 %s, p99 %s, max %s",
		       figure_ms(times->mean).text, figure_count(endpoint->count).text,
		       error_of(count_value(endpoint->count_error), (double)endpoint->count).text,
		       endpoint->count == 1 ? "" : "s", figure_ms(times->p50).text,
		       figure_ms(times->p95).text, figure_ms(times->p99).text,
		       figure_ms(times->max).text);
	for (size_t i = 0; i < path->parts.len && i < MAX_PARTS; i++) {
		const struct path_part *part = &path->parts.items[i];

		if (part->ms >= LEAST_PART * path->response_ms)
			print_bar(page, "", label_of_part(page->profile, part).text, part->ms,
				  part->ms / path->response_ms);
	}
	print_cpu(page, endpoint);
	section_upstreams(page, endpoint, MAX_UPSTREAMS);
	print_doubling(page, endpoint);
}

void view_endpoints(const struct page *page)
{
	const struct profile *profile = page->profile;
	const struct requests *requests = &profile->requests;
	double least_ms = LEAST_DETAILED * endpoints_busy_ms(profile);
	size_t detailed = 0;

	page_title(page);
	if (!requests->seen || !requests->endpoints.len) {
		page_paragraph(page, "Endpoints", 3, "unavailable: %s.",
			       profile_why_unavailable(
				       profile, requests->seen ? "requests.endpoints" : "requests")
				       ?: "take the profile again with this perfbpf");
		return;
	}
	page_left_out(page, section_endpoints(page, MAX_ROWS, true), MAX_ROWS, " endpoints");
	vec_for_each(endpoint, &requests->endpoints) {
		if (endpoint->count > 0 && endpoint_busy_ms(endpoint) >= least_ms &&
		    detailed++ < DETAILED_ROWS) {
			print_details(page, endpoint);
		} else if (!endpoint_has_requests(endpoint) && endpoint->upstreams.len) {
			fputc('\n', page->out);
			page_line(page, "Endpoint", "%s, spread over all requests",
				  text_or_empty(endpoint->name));
			section_upstreams(page, endpoint, MAX_UPSTREAMS);
		}
	}
	fputc('\n', page->out);
	section_contrasts(page);
	section_nameless(page, 0);
	if (requests->endpoints_mode == ENDPOINTS_SAMPLED)
		page_paragraph(page, "Sampled", 2,
			       "To stay cheap, only some requests were named. --endpoints exact "
			       "names all.");
	section_remarks(page);
}
