/* Where the time goes: by state, port, process, thread and syscall. */
#include "render/sections/sections.h"

#include <inttypes.h>

#include "profile/stacks.h"
#include "profile/waits.h"
#include "render/text/bars.h"
#include "util/units.h"

#define CHAIN_LINES 5
#define MAX_BARS 3
#define MIN_BAR_SHARE 0.01

COMPARISON(largest_first, struct path_part, DESCENDING(a->ms, b->ms))

/* The mean request's waits, and what they leave of each phase; queued time is part of these. */
static path_part_list list_causes(const struct profile *profile)
{
	const struct requests *requests = &profile->requests;
	double least_ms = MIN_BAR_SHARE * requests->response_ms.mean, named_ms[PHASES] = { 0 };
	path_part_list causes = { 0 };

	vec_for_each(wait, &profile->waits) {
		if (!(wait->ms_per_request > least_ms))
			continue;
		named_ms[wait_reason_of(wait)] += wait->ms_per_request;
		*vec_push(&causes) =
			(struct path_part){ wait_reason_of(wait), wait - profile->waits.items,
					    wait->ms_per_request };
	}
	for (int phase = 0; phase < PHASES; phase++) {
		double ms = requests->split_ms[phase] - named_ms[phase];

		if (ms > least_ms)
			*vec_push(&causes) = (struct path_part){ phase, NO_WAIT, ms };
	}
	vec_sort(&causes, largest_first);
	return causes;
}

static void print_request_time(const struct page *page)
{
	const struct requests *requests = &page->profile->requests;
	double mean_ms = requests->response_ms.mean;
	const char *label = requests->unit == UNIT_ROUND_TRIPS ? "Round trip" : "A request";
	AUTO_VEC path_part_list causes = list_causes(page->profile);

	if (!causes.len)
		page_line(page, label, "where its time goes is unavailable");
	for (size_t i = 0; i < causes.len && i < MAX_BARS; i++)
		print_bar(page, i ? "" : label, label_of_part(page->profile, &causes.items[i]).text,
			  causes.items[i].ms, causes.items[i].ms / mean_ms);
	if (requests->queued_ms / mean_ms >= MIN_BAR_SHARE)
		page_line(page, "", "%s of that passes in the socket, before the server reads it",
			  figure_share(requests->queued_ms / mean_ms).text);
}

void section_threads(const struct page *page)
{
	const struct time_split *time = &page->profile->time;
	struct figure throttled = { "" };

	if (time->throttled_s != 0)
		throttled = figure_format("throttled %s, ", figure_s(time->throttled_s).text);
	page_paragraph(page, "Threads", 2,
		       "computing %s, waiting for a CPU %s, %sblocked %s, idle %s",
		       figure_s(time->on_cpu_s).text, figure_s(time->runnable_s).text,
		       throttled.text, figure_s(time->blocked_s).text, figure_s(time->idle_s).text);
}

/* Without requests to draw, the states that make up a throttled target's active time. */
static void print_throttled_time(const struct page *page)
{
	const struct time_split *time = &page->profile->time;
	double active_s = time->on_cpu_s + time->runnable_s + time->throttled_s + time->blocked_s;

	print_bar(page, "Active", label_of_phase(PHASE_THROTTLED), time->throttled_s * MS_PER_S,
		  time->throttled_s / active_s);
	print_bar(page, "", label_of_phase(PHASE_RUNNING), time->on_cpu_s * MS_PER_S,
		  time->on_cpu_s / active_s);
}

void section_ports(const struct page *page)
{
	const struct requests *requests = &page->profile->requests;
	struct list list = { 0 };

	vec_for_each(port, &requests->ports) {
		struct figure name = port->port > 0 ? figure_format("%" PRId64, port->port)
						    : figure_name(port->path);

		list_add(&list, "%s (%s/s, %s each)", name.text,
			 figure_number(port->per_second).text,
			 figure_ms(port->response_ms.mean).text);
	}
	if (requests->ports.len > 1)
		page_list(page, "Ports", &list);
}

static void add_consumer(const struct page *page, struct list *list, const char *name,
			 struct figure id, double cpu_s)
{
	list_add(list, "%s (%s) %s%s", figure_name(name).text, id.text,
		 figure_share(cpu_s / page->profile->window.seconds).text,
		 list->shown ? "" : " of a core");
}

/* The processes or, when there is only one, its threads. */
void section_busiest(const struct page *page)
{
	const struct process *processes = page->profile->processes.items;
	size_t count = page->profile->processes.len;
	struct list list = { 0 };

	for (size_t i = 0; count > 1 && i < count; i++)
		add_consumer(page, &list, processes[i].name,
			     figure_id(processes[i].pid, processes[i].inner_pid),
			     processes[i].cpu.seconds);
	for (size_t i = 0; count == 1 && i < processes->threads.len; i++) {
		const struct thread *thread = &processes->threads.items[i];

		add_consumer(page, &list, thread->name, figure_id(thread->tid, UNKNOWN_COUNT),
			     thread->time.on_cpu_s);
	}
	if (list.shown + list.left_out > 1)
		page_list(page, count > 1 ? "Processes" : "Busiest", &list);
}

void section_syscalls(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct list list = { 0 };
	bool sampled = profile->syscalls_mode == SYSCALLS_SAMPLED;

	vec_for_each(call, &profile->syscalls)
		if (call->count != 0 || !sampled)
			list_add(&list, "%s %s%s", figure_name(call->name).text,
				 figure_estimate(sampled, count_value(call->count), figure_number)
					 .text,
				 call == profile->syscalls.items ? " calls" : "");
	page_list(page, "Syscalls", &list);
}

void section_request_time(const struct page *page)
{
	if (page->profile->requests.seen)
		print_request_time(page);
	else if (page->profile->verdict.kind == VERDICT_THROTTLED &&
		 page->profile->time.throttled_s > 0)
		print_throttled_time(page);
}

void section_top_wait(const struct page *page)
{
	const struct wait *top = wait_largest(page->profile, ANY_REASON, true);

	if (page->profile->verdict.kind == VERDICT_BLOCKED && top && *text_or_empty(top->chain))
		page_paragraph(page, "Top wait", CHAIN_LINES, "%s", top->chain);
}
