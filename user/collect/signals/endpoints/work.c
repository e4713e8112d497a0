#include "collect/signals/endpoints/work.h"

#include <sys/param.h>

#include "util/units.h"

#define MOST_CALL_NAMES 64 /* of one request */
#define MOST_STACKS 65536
/* A thread takes a moment to go back to its queue, after the reply has gone out. */
#define AFTER_REPLY_NS NS_PER_MS

static struct work new_work(struct title_book *service, const struct trace_event *event)
{
	return (struct work){ .holds = 1,
			      .service = service,
			      .weight = event->weight,
			      .began_ns = event->time_ns,
			      .ended_ns = event->time_ns };
}

struct work *work_create(struct title_book *service, const struct trace_event *event)
{
	struct work *work = xcalloc(1, sizeof(*work));

	*work = new_work(service, event);
	return work;
}

struct span *span_create(struct title_book *service, const struct trace_event *event)
{
	struct span *span = xcalloc(1, sizeof(*span));

	span->work = new_work(service, event);
	span->work.span = span;
	span->round_trip = (uint32_t)event->request;
	return span;
}

struct work *work_root(struct work *work)
{
	return work && work->merged ? work->merged : work;
}

struct work *work_hold(struct work *work)
{
	if (work)
		work->holds++;
	return work;
}

void work_add_calls(struct work *work, const struct call_sum *sum)
{
	struct call_sum *known = vec_find(each, &work->calls, each->title == sum->title);

	if (!known) {
		if (work->calls.len < MOST_CALL_NAMES)
			*vec_push(&work->calls) = *sum;
		return;
	}
	known->calls += sum->calls;
	known->round_trips += sum->round_trips;
	known->errors += sum->errors;
	known->ns += sum->ns;
	known->mark = sum->mark ?: known->mark;
}

static void move_stacks(struct work *from, struct work *to, uint64_t from_ns)
{
	size_t kept = 0;

	vec_for_each(stack, &from->stacks) {
		if (stack->time_ns >= from_ns && to->stacks.len < MOST_STACKS)
			*vec_push(&to->stacks) = *stack;
		else
			from->stacks.items[kept++] = *stack;
	}
	from->stacks.len = kept;
}

/* What came before `from_ns` stays behind. */
static void move_contents(struct work *from, struct work *to, uint64_t from_ns)
{
	uint64_t cpu_ns = MIN(from->cpu_ns, from->ended_ns - MIN(from_ns, from->ended_ns));

	to->cpu_ns += cpu_ns;
	to->unsure_ns += MIN(from->unsure_ns, cpu_ns);
	to->ended_ns = MAX(to->ended_ns, from->ended_ns);
	from->cpu_ns -= cpu_ns;
	move_stacks(from, to, from_ns);
	if (from->began_ns < from_ns && from->ended_ns < from_ns)
		return;
	vec_for_each(sum, &from->calls)
		work_add_calls(to, sum);
	from->calls.len = 0;
}

void work_move_end(struct work *from, struct work *to, uint64_t since_ns, uint64_t cpu_ns)
{
	cpu_ns = MIN(cpu_ns, from->cpu_ns);
	from->cpu_ns -= cpu_ns;
	to->cpu_ns += cpu_ns;
	move_stacks(from, to, since_ns);
}

void work_merge(struct work *work, struct span *span)
{
	if (work_root(work->hint) && work_root(work->hint)->span &&
	    work_root(work->hint) != &span->work && work->handed_back)
		work->unsure_ns = work->cpu_ns;
	move_contents(work, &span->work, span->read_ns);
	work->merged = work_hold(&span->work);
}

/* Work that nobody will claim goes to its hint, unless that request had ended before it did. */
static void settle(struct ledger *ledger, struct work *work)
{
	struct work *hint = work->merged ? NULL : work_root(work->hint);
	const struct span *span = hint ? hint->span : NULL;

	if (hint &&
	    (!span || span->is_open || work->ended_ns <= span->answered_ns + AFTER_REPLY_NS))
		move_contents(work, hint, span ? span->read_ns : 0);
	ledger_add_unowned(ledger, work);
}

static void destroy(struct ledger *ledger, struct work *work)
{
	if (work->span) {
		span_set_open(work->span, false);
		ledger_add_span(ledger, work->span);
		vec_free(&work->span->members);
	}
	vec_free(&work->calls);
	vec_free(&work->stacks);
	free(work); /* a span begins with its work */
}

void work_release(struct ledger *ledger, struct work *work)
{
	while (work && !--work->holds) {
		struct work *hint = work->hint, *merged = work->merged;

		if (!work->span)
			settle(ledger, work);
		destroy(ledger, work);
		/* That is a span, which holds nothing. */
		if (merged && !--merged->holds)
			destroy(ledger, merged);
		work = hint;
	}
}

void work_assign(struct ledger *ledger, struct work **place, struct work *work)
{
	struct work *old = *place;

	*place = work_hold(work);
	work_release(ledger, old);
}

void span_set_open(struct span *span, bool is_open)
{
	struct title_book *service = span->work.service;

	if (span->is_open == is_open)
		return;
	span->is_open = is_open;
	service->open += is_open ? 1 : -1;
	service->open_xor ^= (uintptr_t)span;
}

struct span *span_alone(const struct title_book *service)
{
	return service->open == 1 ? (struct span *)service->open_xor : NULL;
}
