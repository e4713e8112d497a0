/*
 * Which events go to user space. In a burst, all of a service's do. What begins in one, or has had
 * its stack taken, is followed to its end: through its connection, its threads and its tasks.
 */
#pragma once

#include "bpf/trace/types.h"
#include "bpf/vm/vm.h"

extern const volatile struct trace_settings trace_settings;
extern struct trace_control trace_control;
extern struct trace_gate trace_gates[TRACE_GATES];
extern __u32 followed_ids[FOLLOWED_SLOTS];

RING_BUFFER(4096) trace_events __weak SEC(".maps"); /* user space sizes it */

/* All of these are for the current thread. */
int trace_look_at_gate(struct thread *thread);
/* Fills in the time, the thread and its task. */
int trace_describe(struct trace_event *event, struct thread *thread, __u32 kind);
/* Ends the thread's segment at event->time_ns. */
int trace_end_segment(struct trace_event *event, struct thread *thread);
/* Its goroutine or asyncio's context, or 0. */
__u64 trace_task(struct thread *thread);
int trace_emit_park(struct thread *thread);
int trace_wake(struct thread *waker, struct thread *woken);
/* For a stack that is about to be taken. Returns the number by which user space labels it. */
int trace_mark(struct thread *thread);

static __always_inline struct trace_gate *gate_of(const struct thread_trace *trace)
{
	return &trace_gates[trace->service & (TRACE_GATES - 1)];
}

/* What the gate says holds for a jiffy. */
static __always_inline bool trace_in_burst(struct thread *thread)
{
	if (thread->trace.jiffy != this_jiffy())
		trace_look_at_gate(thread);
	return thread->trace.weight;
}

static __always_inline void follow(__u64 id)
{
	if (id)
		followed_ids[FOLLOWED_SLOT(id)] = FOLLOWED_TAG(id);
}

static __always_inline bool is_followed(__u64 id)
{
	return followed_ids[FOLLOWED_SLOT(id)] == FOLLOWED_TAG(id);
}

/* Returns whether it was followed. */
static __always_inline bool unfollow(__u64 id)
{
	if (!is_followed(id))
		return false;
	followed_ids[FOLLOWED_SLOT(id)] = 0;
	return true;
}

/* The kernel's count up to the last switch, and the clock from there. */
static __always_inline __u64 cpu_clock_ns(const struct thread *thread, __u64 now_ns)
{
	return thread->kernel_cpu_ns +
	       (thread->state == THREAD_RUNNING ? now_ns - min_u64(thread->since_ns, now_ns) : 0);
}

/*
 * User space reads at its own pace, unless the ring is filling. A wake-up costs the target an
 * interrupt, and brings no sooner a reader that is waiting for a CPU, so one in a jiffy is enough.
 */
static __always_inline __u64 trace_wakeup(void)
{
	__u32 jiffy = this_jiffy();

	if (bpf_ringbuf_query(&trace_events, BPF_RB_AVAIL_DATA) <=
		    bpf_ringbuf_query(&trace_events, BPF_RB_RING_SIZE) / 16 ||
	    trace_control.woken_jiffy == jiffy)
		return BPF_RB_NO_WAKEUP;
	trace_control.woken_jiffy = jiffy;
	return BPF_RB_FORCE_WAKEUP;
}

/* A record that is too short for an event only wakes user space. */
static __always_inline void trace_ring_doorbell(void)
{
	bpf_ringbuf_output(&trace_events, &(__u64){ 0 }, sizeof(__u64), BPF_RB_FORCE_WAKEUP);
}

/* The thread's CPU time from here to its next event is not known. */
static __always_inline void skip_segment(struct thread_trace *trace)
{
	trace->segment_from_ns = 0;
	trace->after_gap = true;
}

/* Less than this after a reply is the way back to the poll, and not worth an event. */
#define LEAST_WORK_NS (50 * NS_PER_US)

static __always_inline void leave_request(struct thread_trace *trace, __u64 cpu_ns)
{
	trace->segment_from_ns = cpu_ns;
	trace->request = 0;
	trace->following = false;
	trace->after_gap = true;
}

/* The thread has just left the CPU, to wait for other work. */
static __always_inline void trace_park(struct thread *thread)
{
	struct thread_trace *trace = &thread->trace;

	if (!trace_settings.enabled)
		return;
	if (trace->following || (trace->weight && thread->totals.serves && trace->segment_from_ns &&
				 thread->kernel_cpu_ns > trace->segment_from_ns + LEAST_WORK_NS))
		trace_emit_park(thread);
	leave_request(trace, thread->kernel_cpu_ns);
}
