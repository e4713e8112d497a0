/* Every thread-second: on a CPU, ready for one, blocked or idle. */
#include "render/views/views.h"

#include <math.h>

#include "profile/stacks.h"
#include "render/text/bars.h"
#include "util/units.h"

#define MAX_WAITS 15

static void print_seconds(const struct page *page, const char *label, const char *cause,
			  double seconds, double total_s)
{
	print_bar(page, label, cause, seconds * MS_PER_S, seconds / total_s);
}

static void print_waits(const struct page *page, bool idle, double total_s)
{
	size_t count = 0;
	double rest_s = 0;

	vec_for_each(wait, &page->profile->waits) {
		const char *label = idle ? "Idle" : "Blocked";

		if (wait->idle != idle)
			continue;
		if (count++ >= MAX_WAITS) {
			rest_s += wait->seconds;
			continue;
		}
		if (count == 1)
			fputc('\n', page->out);
		print_seconds(page, count == 1 ? label : "", label_of_wait(wait).text,
			      wait->seconds, total_s);
		page_line(page, "", "  %s: %s wait%s%s%s%s%s", figure_name(wait->thread).text,
			  figure_count(wait->count).text, wait->count == 1 ? "" : "s",
			  *text_or_empty(wait->syscall) ? " in " : "", text_or_empty(wait->syscall),
			  *text_or_empty(wait->function) ? ", from " : "",
			  label_of_site(wait->function, wait->file, wait->line).text);
	}
	if (count > MAX_WAITS)
		page_line(page, "", "%zu more, with %s; --json has them all.", count - MAX_WAITS,
			  figure_s(rest_s).text);
}

void view_wall(const struct page *page)
{
	const struct time_split *time = &page->profile->time;
	double total_s = time->on_cpu_s + time->runnable_s + fmax(time->throttled_s, 0) +
			 time->blocked_s + time->idle_s;

	page_title(page);
	page_line(page, "Threads", "%s in all", figure_s(total_s).text);
	print_seconds(page, "", label_of_phase(PHASE_RUNNING), time->on_cpu_s, total_s);
	print_seconds(page, "", label_of_phase(PHASE_RUNNABLE), time->runnable_s, total_s);
	if (time->throttled_s != 0)
		print_seconds(page, "", label_of_phase(PHASE_THROTTLED), time->throttled_s,
			      total_s);
	print_seconds(page, "", "blocked", time->blocked_s, total_s);
	print_seconds(page, "", "idle: waiting for work", time->idle_s, total_s);
	print_waits(page, false, total_s);
	print_waits(page, true, total_s);
	fputc('\n', page->out);
	section_functions(page, SUMMARY_FUNCTIONS);
	section_remarks(page);
}
