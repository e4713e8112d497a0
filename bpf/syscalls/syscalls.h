/*
 * A syscall's time has two sources. Its waits come from the scheduler hooks, and are exact. Its
 * time on the CPU comes from the syscall hooks, which may be attached only in bursts.
 */
#pragma once

#include "bpf/syscalls/types.h"
#include "bpf/task/thread.h"

extern const volatile bool time_syscalls;
extern struct syscall_burst syscall_burst;

MAP(PERCPU_ARRAY, __u32, struct syscall_counts, SYSCALL_SLOTS) syscall_counts __weak SEC(".maps");

static __always_inline struct syscall_counts *counts_of_slot(__u32 slot)
{
	return time_syscalls ? bpf_map_lookup_elem(&syscall_counts, &slot) : NULL;
}

static __always_inline bool in_syscall_burst(__u64 now_ns)
{
	return now_ns >= syscall_burst.start_ns && now_ns < syscall_burst.end_ns;
}

/* Sampled counts are scaled by requests, which must therefore be noted alike at all times. */
static __always_inline void syscalls_note_request(void)
{
	if (time_syscalls && syscall_burst.end_ns && in_syscall_burst(bpf_ktime_get_ns()))
		tally(TALLY_BURST_REQUESTS, syscall_burst.weight);
}

/* Only for the hook on switches. */
static __always_inline void charge_syscall(__u32 slot, __u64 ns)
{
	struct syscall_counts *counts = counts_of_slot(slot);

	if (counts)
		counts->switch_ns += ns;
}

/* The thread's present time slice, as far as it lies in the call and in a burst that goes on. */
static __always_inline __u64 syscall_cpu_ns(const struct thread *thread, __u64 now_ns)
{
	__u64 from_ns = max_u64(thread->syscall_entered_ns, thread->since_ns);

	return in_window_ns(max_u64(from_ns, syscall_burst.start_ns), now_ns) *
	       syscall_burst.weight;
}
