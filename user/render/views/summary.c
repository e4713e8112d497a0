/* The summary: the answer first, then as much of what is behind it as fits one small screen. */
#include "render/views/views.h"

#include <string.h>

#include "util/alloc.h"
#include "profile/endpoints.h"
#include "profile/job.h"
#include "profile/stacks.h"
#include "util/prefix.h"

#define SUMMARY_LINES 24
#define SUMMARY_COLUMNS 80
#define VERDICT_LINES 7
#define SUMMARY_ENDPOINTS 3
#define SUMMARY_UPSTREAMS 2
#define NAMELESS_SHARE 0.25
#define SOON_HOURS 72
#define MACHINE_VERDICT_LINES 4

static void print_answer(const struct page *page)
{
	page_title(page);
	page_verdict(page, page_is_machine(page) ? MACHINE_VERDICT_LINES : VERDICT_LINES,
		     page->profile->verdict.text ?: "unavailable");
}

static void print_repeated_call(const struct page *page)
{
	const struct profile *profile = page->profile;
	const struct finding *first = profile->findings.items;

	if (!profile->findings.len || !text_is(first->id, "n_plus_one") || first->line <= 0)
		return;
	vec_for_each(endpoint, &profile->requests.endpoints) {
		const struct upstream *call = vec_find(
			each, &endpoint->upstreams,
			each->line == first->line && text_is(each->function, first->function) &&
				each->round_trips_per_request >= MANY_ROUND_TRIPS &&
				after_prefix(first->text, endpoint->name));

		if (call) {
			page_paragraph(page, "Repeated", 1, "%s x %s",
				       figure_number(call->calls_per_request).text,
				       text_or_empty(call->name));
			return;
		}
	}
}

static void print_figures(const struct page *page)
{
	fputc('\n', page->out);
	if (page_is_machine(page)) {
		section_ranking(page);
		return;
	}
	if (job_is_batch(page->profile)) {
		section_longest_steps(page);
		section_programs(page);
	} else if (endpoints_differ(page->profile) && !page->profile->hang.seen) {
		section_endpoints(page, SUMMARY_ENDPOINTS, false);
		section_capacity(page);
	} else {
		section_laws(page);
	}
	fputc('\n', page->out);
}

/* A test suite, or a build with a daemon, also serves requests. */
static void print_steps(const struct page *page)
{
	if (!job_is_batch(page->profile) && page->profile->window.ended_by == ENDED_BY_EXIT)
		section_longest_steps(page);
}

/* One process can still have phases. */
static void print_cores(const struct page *page)
{
	const struct profile *profile = page->profile;

	if (profile->job.phases.len && !job_is_batch(profile) && !profile->requests.seen &&
	    !profile->backlog.seen && profile->verdict.kind == VERDICT_BUSY)
		page_paragraph(page, "Cores", 3, "%s", text_or_empty(profile->job.cores_text));
}

static void print_calls(const struct page *page)
{
	const struct requests *requests = &page->profile->requests;

	if (page->profile->narrowed.seen && requests->endpoints.len == 1)
		section_upstreams(page, requests->endpoints.items, SUMMARY_UPSTREAMS);
}

/* An unknown protocol has always been counted in round trips, which the figures say themselves. */
static void print_nameless(const struct page *page)
{
	if (vec_find(each, &page->profile->requests.endpoints,
		     each->kind == ENDPOINT_UNNAMED && *text_or_empty(each->protocol)))
		section_nameless(page, NAMELESS_SHARE);
}

/* A batch job's verdict can be of a wait that was idle time beside its other processes. */
static void print_top_wait(const struct page *page)
{
	const struct profile *profile = page->profile;

	if (!job_is_batch(profile) || profile->time.blocked_s >= profile->job.seconds / 2)
		section_top_wait(page);
}

/* A batch job has its chain and its programs instead. */
static void print_busiest(const struct page *page)
{
	if (!job_is_batch(page->profile))
		section_busiest(page);
}

static void print_functions(const struct page *page)
{
	enum verdict_kind kind = page->profile->verdict.kind;

	if (kind != VERDICT_IDLE)
		section_functions(page, kind == VERDICT_BLOCKED ? 1 : SUMMARY_FUNCTIONS);
}

static void print_leak(const struct page *page)
{
	if (page->profile->heap.leaks.len)
		section_allocations(page);
}

/* Unless the user asked for them, there is only a small sample. */
static void print_allocations(const struct page *page)
{
	if (!page->profile->heap.leaks.len && page->profile->heap.mode > HEAP_MODE_SAMPLED)
		section_allocations(page);
}

static void print_growth(const struct page *page)
{
	double hours = page->profile->memory.hours_to_limit;

	/* The findings know when a rise is only a warm-up, or a collected heap's. */
	if (hours == 0 ||
	    (hours > 0 && hours < SOON_HOURS &&
	     vec_find(finding, &page->profile->findings,
		      text_is(finding->id, "leak") || text_is(finding->id, "fragmentation"))))
		section_memory(page);
}

static void print_more(const struct page *page)
{
	size_t remarks = page->profile->notes.len + page->profile->requests.caveats.len;

	if (remarks > 1)
		page_line(page, "", "--view details has the rest, and %zu notes.", remarks);
	else
		page_line(page, "", "--view details has the rest.");
}

enum worth {
	ALWAYS,
	ALARMING,
	QUALIFYING, /* the figures mean something else without it */
	EXPLAINING,
	FURTHER,
	WORTHS
};

enum scope {
	ANY,
	ONE_TARGET, /* not the whole machine */
	ANSWERING,  /* and not hung: it would describe the time before */
};

/* In the order of the page. The lines go to those that are worth most. */
static const struct part {
	void (*print)(const struct page *page);
	enum worth worth;
	enum scope scope;
	bool of_whole; /* so a narrowed profile goes without */
} parts[] = {
	{ print_answer, ALWAYS, ANY, false },
	{ section_findings, ALWAYS, ANY, false },
	{ print_repeated_call, QUALIFYING, ANY, true },
	{ print_figures, ALWAYS, ANY, false },
	{ section_contrasts, ALARMING, ANY, false },
	{ print_calls, QUALIFYING, ANY, false },
	{ section_backlog, EXPLAINING, ONE_TARGET, true },
	{ section_stalls, ALARMING, ONE_TARGET, false },
	{ section_request_time, EXPLAINING, ANSWERING, false },
	{ print_top_wait, FURTHER, ANSWERING, false },
	{ print_functions, EXPLAINING, ANSWERING, false },
	{ print_cores, EXPLAINING, ANSWERING, true },
	{ print_steps, FURTHER, ANSWERING, true },
	{ section_threads, FURTHER, ONE_TARGET, true },
	{ section_ports, FURTHER, ONE_TARGET, false },
	{ print_busiest, FURTHER, ANSWERING, true },
	{ print_leak, ALARMING, ONE_TARGET, false },
	{ print_growth, ALARMING, ONE_TARGET, true },
	{ print_allocations, QUALIFYING, ONE_TARGET, false },
	{ section_pauses, EXPLAINING, ONE_TARGET, true },
	{ section_alerts, ALARMING, ANY, false },
	{ section_failed_checks, ALARMING, ANY, false },
	{ section_caveats, QUALIFYING, ANY, false },
	{ print_nameless, QUALIFYING, ONE_TARGET, false },
	{ section_notes, EXPLAINING, ANY, false },
	{ section_trust, ALWAYS, ANY, false },
	{ section_next, ALWAYS, ANY, false },
	{ section_doctor_step, QUALIFYING, ANY, false },
	{ print_more, ALWAYS, ANY, false },
};

static bool applies(const struct page *page, const struct part *part)
{
	if (part->of_whole && page->profile->narrowed.seen)
		return false;
	return part->scope == ANY ||
	       (!page_is_machine(page) && !(part->scope == ANSWERING && page->profile->hang.seen));
}

static char *render(const struct page *page, const struct part *part)
{
	struct page narrow = *page;
	char *text = NULL;
	size_t size;

	narrow.columns = SUMMARY_COLUMNS;
	narrow.out = must(open_memstream(&text, &size));
	if (applies(page, part))
		part->print(&narrow);
	fclose(narrow.out);
	return must(text);
}

static int lines_of(const char *text)
{
	int lines = 0;

	for (; (text = strchr(text, '\n')); text++)
		lines++;
	return lines;
}

/* Its label begins a line, and its other lines are indented. */
static void drop_last_paragraph(char *text)
{
	char *start = text;

	for (char *end = text; (end = strchr(end, '\n')) && *++end;)
		if (*end != ' ')
			start = end;
	*start = '\0';
}

void view_summary(const struct page *page)
{
	char *texts[ARRAY_LEN(parts)];
	int left = SUMMARY_LINES;

	for (enum worth worth = 0; worth < WORTHS; worth++) {
		for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
			if (parts[i].worth != worth)
				continue;
			texts[i] = render(page, &parts[i]);
			while (worth != ALWAYS && *texts[i] && lines_of(texts[i]) > left)
				drop_last_paragraph(texts[i]);
			left -= lines_of(texts[i]);
		}
	}
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		fputs(texts[i], page->out);
		free(texts[i]);
	}
}
