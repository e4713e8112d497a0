/* The off-CPU report: what the target waits for, who holds it up, and what a fix would gain. */
#include "render/views/views.h"

#include <inttypes.h>
#include <math.h>

#include "profile/stacks.h"
#include "profile/waits.h"
#include "render/text/bars.h"
#include "util/alloc.h"

#define HEADLINE_PHASES 2
#define MIN_SHARE 0.01
#define CHAIN_LINES 5
#define DETAILED_WAITS 5
#define MAX_WAKERS 3
#define STACK_FRAMES 7

static void print_headline(const struct page *page)
{
	const struct requests *requests = &page->profile->requests;
	const struct time_split *time = &page->profile->time;
	double mean_ms = requests->response_ms.mean;
	bool shown[PHASES] = { false };
	struct list list = { 0 };

	for (int i = 0; requests->seen && i < HEADLINE_PHASES; i++) {
		int longest = -1;

		for (int phase = 0; phase < PHASES; phase++)
			if (!shown[phase] && requests->split_ms[phase] >= MIN_SHARE * mean_ms &&
			    (longest < 0 ||
			     requests->split_ms[phase] > requests->split_ms[longest]))
				longest = phase;
		if (longest < 0)
			break;
		shown[longest] = true;
		list_add(&list, "%s %s", figure_share(requests->split_ms[longest] / mean_ms).text,
			 label_of_phase(longest));
	}

	AUTO_FREE char *text =
		list.shown ? xasprintf("A %s takes %s: %s.", unit_name(page->profile),
				       figure_ms(mean_ms).text, list.text)
			   : xasprintf("Its threads were blocked for %s, waited %s for a CPU and "
				       "computed for %s.",
				       figure_s(time->blocked_s).text,
				       figure_s(time->runnable_s + time->throttled_s).text,
				       figure_s(time->on_cpu_s).text);

	page_verdict(page, 2, text);
}

static void print_preemptors(const struct page *page)
{
	struct list list = { 0 };

	vec_for_each(preemptor, &page->profile->preemptors)
		list_add(&list, "%s (%s%" PRId64 ") %s", figure_name(preemptor->name).text,
			 preemptor->in_target ? "its own, " : "", preemptor->pid,
			 figure_share(preemptor->share).text);
	if (!list.shown)
		return;
	page_line(page, "Preempted", "Its threads waited %s for a CPU, which these processes had:",
		  figure_s(page->profile->time.runnable_s).text);
	page_list(page, "", &list);
}

static void print_gain(const struct page *page, const struct wait *wait)
{
	const struct profile *profile = page->profile;
	bool limits = profile->capacity.limited_by == CEILING_WAIT;
	const struct wait *limit = limits ? wait_at(profile, profile->capacity.wait) : NULL;
	char ceiling[1024] = "";

	if (!(wait->ms_per_request > 0))
		return;
	if (limit)
		snprintf(ceiling, sizeof(ceiling), " %s allows %s/s; CPU alone, %s/s.",
			 limit == wait ? "It" : label_of_wait(limit).text,
			 figure_number(profile->capacity.ceiling).text,
			 figure_number(profile->capacity.xmax).text);
	page_paragraph(page, "Gain", 2, "Without it, R would be ~%s (an estimate, not a bound).%s",
		       figure_ms(wait->response_without_ms).text, ceiling);
}

static void print_story(const struct page *page, const struct wait *top)
{
	print_headline(page);
	if (page->profile->verdict.kind == VERDICT_STARVED)
		print_preemptors(page);
	if (!top) {
		page_paragraph(page, "Waits", 2, "%s",
			       text_or_empty(offcpu_source.why_empty(page->profile)));
		return;
	}
	page_paragraph(page, page->profile->verdict.kind == VERDICT_BLOCKED ? "Cause" : "Top wait",
		       CHAIN_LINES, "%s",
		       top->chain && *top->chain ? top->chain : label_of_wait(top).text);
	print_gain(page, top);
}

static void print_stack(const struct page *page, const struct wait *wait)
{
	const struct stack *stack = wait_main_stack(page->profile, wait);
	char text[STACK_FRAMES * (sizeof(struct figure) + sizeof(" < "))] = "";
	const struct frame *frame;
	int len = 0, shown = 0;

	if (!stack)
		return;

	const struct frame *first = stack_own_frame(page->profile, stack);

	for (size_t depth = 0;
	     shown < STACK_FRAMES && (frame = stack_frame(page->profile, stack, depth)); depth++) {
		if (shown ? frame->in_runtime && frame_is_hosted(first ?: frame)
			  : first && frame != first)
			continue;
		len += snprintf(
			text + len, sizeof(text) - (size_t)len, "%s%s", shown ? " < " : "",
			label_of_site(frame->function, frame->file, shown ? 0 : frame->line).text);
		shown++;
	}
	if (shown)
		page_paragraph(page, "  stack", 2, "%s", text);
}

static void print_wakers(const struct page *page, const struct wait *wait)
{
	for (size_t i = 0; i < wait->wakers.len && i < MAX_WAKERS; i++) {
		const struct waker *waker = &wait->wakers.items[i];
		struct figure outside = { "" };

		if (i && !(waker->share >= MIN_SHARE))
			break;
		if (!waker->in_target && waker->pid > 0)
			outside = figure_format(" (pid %" PRId64 ", not the target)", waker->pid);
		page_line(page, i ? "" : "  ended by", "%-5s %s%s%s%s",
			  figure_share(waker->share).text, figure_name(waker->name).text,
			  outside.text, *text_or_empty(waker->function) ? " in " : "",
			  label_of_site(waker->function, waker->file, waker->line).text);
	}
}

static void print_holders(const struct page *page, const struct wait *wait)
{
	for (size_t i = 0; i < wait->holders.len && i < MAX_WAKERS; i++) {
		const struct holder *holder = &wait->holders.items[i];
		const char *in = holder->still_holds ? ", now in " : " in ";
		bool by_tid = holder->in_target && holder->tid && holder->tid != holder->pid;

		if (i && !(holder->share >= MIN_SHARE))
			break;
		page_paragraph(page, i ? "" : "  held by", 2, "%-5s %s (%s %" PRId64 "%s)%s%s%s%s",
			       figure_share(holder->share).text, figure_name(holder->name).text,
			       by_tid ? "tid" : "pid", by_tid ? holder->tid : holder->pid,
			       holder->in_target ? "" : ", not the target",
			       *text_or_empty(holder->function) ? in : "",
			       label_of_site(holder->function, holder->file, holder->line).text,
			       isnan(holder->hold_ms) ? "" : ", for ",
			       isnan(holder->hold_ms) ? "" : figure_ms(holder->hold_ms).text);
	}
	if (*text_or_empty(wait->holder_unknown))
		page_paragraph(page, "  holder", 2, "unknown: %s", wait->holder_unknown);
}

static void print_deadlocks(const struct page *page)
{
	vec_for_each(deadlock, &page->profile->deadlocks) {
		page_line(page, "Deadlock",
			  "for at least %s. Each waits for the next, in a circle:",
			  figure_s(deadlock->seconds).text);
		vec_for_each(thread, &deadlock->threads)
			page_paragraph(
				page, "", 2, "%s (%" PRId64 ") waits for %s%s%s",
				figure_name(thread->name).text, thread->tid,
				*text_or_empty(thread->lock) ? thread->lock : "an exit",
				*text_or_empty(thread->function) ? " in " : "",
				label_of_site(thread->function, thread->file, thread->line).text);
	}
}

static void print_wait(const struct page *page, const struct wait *wait, int number, bool told)
{
	const char *syscall = text_or_empty(wait->syscall), *object = text_or_empty(wait->object);

	fputc('\n', page->out);
	page_paragraph(page, figure_format("Wait %d", number).text, 2, "%s%s%s%s%s",
		       wait->construct ? enum_name(construct_names, wait->construct)
				       : enum_name(phase_names, wait->reason),
		       *syscall || *object ? ": " : "", syscall, *syscall && *object ? " on " : "",
		       object);
	if (wait->of_goroutines)
		page_line(page, "", "~%s, by samples of its goroutines",
			  figure_s(wait->seconds).text);
	else
		page_line(page, "", "%s in %s wait%s   p50 %s   p99 %s   max %s",
			  figure_s(wait->seconds).text, figure_count(wait->count).text,
			  wait->count == 1 ? "" : "s", figure_ms(wait->p50_ms).text,
			  figure_ms(wait->p99_ms).text, figure_ms(wait->max_ms).text);
	print_stack(page, wait);
	print_holders(page, wait);
	if (!wait->holders.len)
		print_wakers(page, wait);
	if (wait->hold_ms > 0 && !wait->holders.len)
		page_line(page, "  held", "for %s at a time", figure_ms(wait->hold_ms).text);
	if (!told && *text_or_empty(wait->chain) && (wait_main_waker(wait) || wait->holders.len))
		page_paragraph(page, "  chain", CHAIN_LINES, "%s", wait->chain);
	if (wait->ms_per_request > 0)
		page_line(page, "  gain", "it takes %s of a %s; without it, R would be ~%s",
			  figure_ms(wait->ms_per_request).text, unit_name(page->profile),
			  figure_ms(wait->response_without_ms).text);
}

/* The top one leads, and the tail's cause is never left out. */
static void print_waits(const struct page *page, const struct wait *top)
{
	const struct profile *profile = page->profile;
	const struct request_path *tail = &profile->requests.path.tail;
	const struct wait *of_tail = tail->parts.len ? wait_at(profile, tail->cause.wait) : NULL;
	double rest_s = 0;
	int shown = 1, rest = 0;

	print_wait(page, top, shown, true);
	vec_for_each(wait, &profile->waits) {
		bool large = wait->seconds >= MIN_SHARE * top->seconds;

		if (wait->idle || wait == top)
			continue;
		if (wait == of_tail || (large && shown < DETAILED_WAITS)) {
			print_wait(page, wait, ++shown, false);
		} else {
			rest++;
			rest_s += wait->seconds;
		}
	}
	if (rest)
		page_line(page, "Others", "%d more, with %s; --json has them all.", rest,
			  figure_s(rest_s).text);
}

static void print_idle(const struct page *page)
{
	double seconds = vec_sum(wait, &page->profile->waits, wait->idle ? wait->seconds : 0);
	size_t count = (size_t)vec_sum(wait, &page->profile->waits, wait->idle);

	if (count)
		page_line(page, "Idle",
			  "%s of waiting for work, in %zu place%s, is set aside; --view wall "
			  "shows it.",
			  figure_s(seconds).text, count, count == 1 ? "" : "s");
}

void view_offcpu(const struct page *page)
{
	const struct wait *top = wait_largest(page->profile, ANY_REASON, true);

	page_heading(page);
	print_story(page, top);
	print_deadlocks(page);
	section_paths(page);
	if (top)
		print_waits(page, top);
	section_slowest(page);
	fputc('\n', page->out);
	if (page->profile->verdict.kind != VERDICT_STARVED)
		print_preemptors(page);
	print_idle(page);
	section_remarks(page);
}
