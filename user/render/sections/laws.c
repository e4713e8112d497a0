/* X, R, D, N, U and the ceiling, a line each. */
#include "render/sections/sections.h"

#include <inttypes.h>
#include <math.h>

#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "render/text/endpoints.h"

#define NAME_COLUMNS 21
#define VALUE_COLUMNS 11
#define REMARK_AT (NAME_COLUMNS + VALUE_COLUMNS + 2)

static void print_law(const struct page *page, const char *name, struct figure value,
		      const char *unit, struct figure remark)
{
	AUTO_FREE char *amount =
		xasprintf("%s%s", value.text, text_is(value.text, "unavailable") ? "" : unit);
	AUTO_FREE char *shown =
		escaped_clip(remark.text, (page->columns ?: PAGE_COLUMNS) - REMARK_AT);

	page_cell(page, name, -NAME_COLUMNS);
	page_cell(page, amount, VALUE_COLUMNS);
	fputs(*shown ? "  " : "", page->out);
	page_wrap(page, shown, REMARK_AT, REMARK_AT);
}

static struct figure describe_count(const struct page *page)
{
	const struct requests *requests = &page->profile->requests;
	const struct port *port = requests->ports.len == 1 ? requests->ports.items : NULL;
	struct figure seen =
		figure_format("%s %s%s seen", figure_count(requests->count).text,
			      unit_name(page->profile), requests->count == 1 ? "" : "s");

	if (!port)
		return seen;
	if (port->port > 0)
		return figure_format("%s on port %" PRId64, seen.text, port->port);
	return figure_format("%s on %s", seen.text,
			     port->path && *port->path ? port->path : "a Unix socket");
}

static struct figure describe_ceiling(const struct profile *profile)
{
	const struct capacity *capacity = &profile->capacity;

	if (!isfinite(capacity->ceiling))
		return (struct figure){ "" };
	if (profile->hang.seen)
		return (struct figure){ "from before it hung" };
	if (*text_or_empty(capacity->runtime_limit) && profile->verdict.kind == VERDICT_BLOCKED &&
	    profile->requests.per_second < capacity->ceiling / 2)
		return figure_format("the %.10s's; a wait may stop it sooner",
				     figure_name(capacity->runtime_limit).text);
	if (*text_or_empty(capacity->runtime_limit))
		return figure_format("set by the %.10s; all cores allow %s/s",
				     figure_name(capacity->runtime_limit).text,
				     figure_number(capacity->xmax).text);
	if (capacity->limited_by == CEILING_WAIT)
		return figure_format("set by %s; CPU alone allows %s/s",
				     profile->pool.seen ? "the pool" : "this wait",
				     figure_number(capacity->xmax).text);
	if (profile->verdict.kind == VERDICT_THROTTLED && capacity->limited_by == CEILING_QUOTA)
		return figure_format("set by the quota of %s cores",
				     figure_number(profile->cpu.cores).text);
	if (profile->verdict.kind != VERDICT_BUSY && profile->verdict.kind != VERDICT_IDLE)
		return (struct figure){ "the wait may stop it far sooner" };
	if (capacity->limited_by == CEILING_THREAD)
		return figure_format("a core per thread; all cores allow %s/s",
				     figure_number(capacity->xmax).text);
	return figure_format("projected from this load; set by the %s",
			     capacity->limited_by == CEILING_QUOTA ? "CPU quota" : "cores");
}

static void print_utilization(const struct page *page)
{
	const struct cpu_use *cpu = &page->profile->cpu;

	print_law(
		page, "U  utilization", figure_share(cpu->utilization), "",
		figure_format("of the cores it may use; CPU time %s", figure_s(cpu->seconds).text));
}

static struct figure estimate_ms(double ms, double error_ms)
{
	return figure_format("%s%s", error_ms > 0 ? "~" : "", figure_ms(ms).text);
}

static struct figure describe_tail(const struct page *page)
{
	const struct requests *requests = &page->profile->requests;
	const struct distribution *times = &requests->response_ms,
				  *errors = &requests->response_ms_error;
	struct figure p95 = { "" };

	if (page_columns(page) == PAGE_COLUMNS)
		p95 = figure_format("p95 %s  ", estimate_ms(times->p95, errors->p95).text);
	return figure_format("p50 %s  %sp99 %s  max %s", estimate_ms(times->p50, errors->p50).text,
			     p95.text, estimate_ms(times->p99, errors->p99).text,
			     estimate_ms(times->max, errors->max).text);
}

static void print_without_requests(const struct page *page)
{
	const struct traffic *traffic = &page->profile->traffic;
	bool are_open = traffic->open_at_end > 0;

	if (are_open)
		print_law(page, "N  in flight", figure_count(traffic->open_at_end), "",
			  figure_format(
				  "at the end, open for %s on average",
				  figure_s(traffic->open_at_end_s / (double)traffic->open_at_end)
					  .text));
	print_utilization(page);
	page_text(page, "No requests were %s, so X, R and D are unavailable.",
		  are_open ? "answered" : "seen");
}

void section_capacity(const struct page *page)
{
	const struct profile *profile = page->profile;

	print_utilization(page);
	if (profile->narrowed.seen)
		return;
	print_law(page,
		  profile->capacity.limited_by == CEILING_WAIT ||
				  *text_or_empty(profile->capacity.runtime_limit)
			  ? "   ceiling"
			  : "   CPU ceiling",
		  figure_number(profile->capacity.ceiling), "/s", describe_ceiling(profile));
}

void section_laws(const struct page *page)
{
	const struct profile *profile = page->profile;
	const struct requests *requests = &profile->requests;
	struct figure demand = figure_format("D  CPU per %s", unit_name(page->profile));

	if (!requests->seen) {
		print_without_requests(page);
		return;
	}
	print_law(page, "X  throughput",
		  figure_estimate(requests->count_error > 0, requests->per_second, figure_number),
		  "/s", describe_count(page));
	print_law(page, "R  response time",
		  estimate_ms(requests->response_ms.mean, requests->response_ms_error.mean), "",
		  describe_tail(page));
	print_law(page, demand.text,
		  page->profile->narrowed.seen && !page->profile->narrowed.slow &&
				  requests->endpoints.len == 1
			  ? figure_demand(page->profile, requests->endpoints.items)
			  : figure_ms(requests->demand_ms),
		  "", (struct figure){ "" });
	print_law(page, "N  in flight", figure_number(requests->in_flight), "",
		  figure_format("%ss in the server at once, on average", unit_name(page->profile)));
	section_capacity(page);
}
