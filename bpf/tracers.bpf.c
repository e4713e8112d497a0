/* Counts the target's traced threads, and raises an alarm for each new one. */
#include "bpf/tracers.h"

/* Only whether it is empty matters. libbpf rounds its size up to a page. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 4096);
} tracer_alarms SEC(".maps");

__global int set_traced(struct thread_clock *thread, __u32 traced)
{
	__u32 was = traced ? 0 : 1;

	/* The iterator and the switch hook can both find the change. */
	if (!thread || __sync_val_compare_and_swap(&thread->traced, was, 1 - was) != was)
		return 0;
	atomic_add(&control.traced_threads, traced ? 1 : -1);
	if (!traced)
		return 0;
	control.traced_pid = thread->totals.pid;
	bpf_ringbuf_output(&tracer_alarms, &traced, sizeof(traced), BPF_RB_FORCE_WAKEUP);
	atomic_add(&control.tracer_alarms, 1);
	return 0;
}
