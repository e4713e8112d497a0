/* What each burst saw, and the estimates that follow from it. */
#pragma once

#include "collect/kernel/hook_cost.h"
#include "collect/signals/syscalls/scaling.h"
#include "collect/signals/syscalls/table.h"
#include "collect/target/thread_table.h"

/* What is counted exactly, whether or not the hooks are attached. */
enum work {
	WORK_READS,
	WORK_WRITES,
	WORK_ALL, /* those two, and requests */
	WORKS
};

/* All zeroes until sampling begins. */
struct syscall_samples {
	struct syscall_counts exact[SYSCALL_SLOTS]; /* before it began */
	double exact_work[WORKS];
	__u64 began_ns;		    /* by the kernel's clock */
	__u64 calls[SYSCALL_SLOTS]; /* the running totals after the last burst, as is the next */
	__s64 requests;
	struct call_times call_times;
	struct call_sums all;		/* every call */
	struct call_sums unseen[WORKS]; /* of a call that no burst has seen */
	struct call_sums sums[SYSCALL_SLOTS];
};

/* Both follow the end of the hooks' counting. */
void syscall_samples_begin(struct syscall_samples *samples, const struct perfbpf_bpf *bpf);
void syscall_samples_add(struct syscall_samples *samples, const struct perfbpf_bpf *bpf,
			 __u64 length_ns);
/* Turns the kernel side's weighted counts into estimates for the window. */
void syscall_samples_scale(const struct syscall_samples *samples, const struct perfbpf_bpf *bpf,
			   const struct thread_table *threads, struct syscall_slots *slots);
/* Of both hooks, for one call of the target's. */
double syscall_hooks_ns(const struct syscall_samples *samples);
