/* The events that no socket brings about. */
#include "bpf/trace/trace.h"

#define TASKS_TO_CHECK 16

__u32 followed_ids[FOLLOWED_SLOTS] SEC(".bss");

int trace_describe(struct trace_event *event, struct thread *thread, __u32 kind)
{
	if (!event || !thread)
		return 0;
	struct thread_trace *trace = &thread->trace;

	*event = (struct trace_event){
		.time_ns = bpf_ktime_get_ns(),
		.process_id = thread->totals.process_id,
		.thread = thread->key,
		.service = trace->service,
		.burst = trace->burst,
		.weight = trace->weight,
		.kind = kind,
		.flags = trace->following * TRACE_FOLLOWING | is_of_pool(thread) * TRACE_OF_POOL |
			 trace->has_tasks * TRACE_HAS_TASKS,
	};
	if (!trace->has_tasks)
		return 0;
	event->task = trace_task(thread);
	if (event->task && trace->goroutine.parent)
		event->parent = user_word(trace->goroutine_at + trace->goroutine.parent);
	return 0;
}

int trace_end_segment(struct trace_event *event, struct thread *thread)
{
	if (!event || !thread)
		return 0;
	struct thread_trace *trace = &thread->trace;
	__u64 cpu_ns = cpu_clock_ns(thread, event->time_ns), from_ns = trace->segment_from_ns;

	event->cpu_ns = from_ns ? cpu_ns - min_u64(from_ns, cpu_ns) : UNKNOWN_NS;
	event->flags |= TRACE_ENDS_SEGMENT | trace->after_gap * TRACE_AFTER_GAP;
	trace->segment_from_ns = cpu_ns ?: 1;
	trace->after_gap = false;
	return 0;
}

/* NULL if the ring is full, or the window is not open. */
static __always_inline struct trace_event *begin_event(struct thread *thread, enum trace_kind kind)
{
	if (!window_is_open())
		return NULL;
	struct trace_event *event = bpf_ringbuf_reserve(&trace_events, sizeof(*event), 0);

	if (!event) {
		count_loss(LOSS_TRACE_EVENTS, 1);
		skip_segment(&thread->trace);
		return NULL;
	}
	trace_describe(event, thread, kind);
	trace_end_segment(event, thread);
	return event;
}

static __always_inline int send_event(struct trace_event *event, __u64 flags)
{
	__u64 began_ns = event->time_ns;

	bpf_ringbuf_submit(event, flags);
	return end_work(COST_TRACING, began_ns);
}

int trace_emit_park(struct thread *thread)
{
	if (!thread || thread->trace.has_tasks)
		return 0;
	struct trace_event *event = begin_event(thread, TRACE_PARK);

	return event ? send_event(event, BPF_RB_NO_WAKEUP) : 0;
}

int trace_wake(struct thread *waker, struct thread *woken)
{
	if (!waker || !woken || !waker->totals.serves ||
	    !(trace_in_burst(waker) || waker->trace.following) || waker->trace.has_tasks)
		return 0;
	struct trace_event *event = begin_event(waker, TRACE_WAKE);

	if (!event)
		return 0;
	event->woken = woken->key;
	if (requests_held(woken) > 0)
		event->flags |= TRACE_WOKEN_HOLDS;
	woken->trace.following |= waker->trace.following;
	woken->trace.after_gap = false;
	return send_event(event, trace_wakeup());
}

int trace_mark(struct thread *thread)
{
	if (!thread || !trace_settings.enabled || !trace_control.serves)
		return 0;
	struct thread_trace *trace = &thread->trace;

	/* The stack before may have shown that the thread has tasks. */
	trace_look_at_gate(thread);
	struct trace_event *event = begin_event(thread, TRACE_MARK);

	if (!event)
		return 0;
	__u32 mark = event->mark = __sync_fetch_and_add(&trace_control.marks, 1) + 1;

	if (trace->has_tasks) {
		follow(event->task);
		follow(event->parent);
		trace->tasks_to_check = TASKS_TO_CHECK;
	} else {
		follow(event->request = trace->request);
		trace->following = true;
	}
	bpf_ringbuf_submit(event, trace_wakeup());
	return mark;
}
