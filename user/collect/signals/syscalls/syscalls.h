/* Counts syscalls: throughout, or in short bursts when the hooks would cost too much. */
#pragma once

#include "collect/collect.h"
#include "collect/probes/outage.h"

struct syscall_table {
	struct perfbpf_bpf *bpf;
	enum syscalls_mode mode; /* SYSCALLS_AUTO stays so for as long as it is exact */
	struct keeper keeper;
	struct outage outage;
	__u64 period_start_ns, next_step_ns;
	__u64 unfinished_ns[SYSCALL_SLOTS];
	int64_t missed_bursts;
	/* A burst stands for a period this many times its length: later ones, and the present one.
	 */
	__u32 weight, period_weight;
	unsigned int halvings;
};

/* Before the programs load. */
void syscall_table_configure(struct syscall_table *table, struct perfbpf_bpf *bpf,
			     enum syscalls_mode mode);
/* Before the window opens. */
int syscall_table_start(struct syscall_table *table, struct error *err);
/* Begins or ends a burst if one is due. Returns when to call again. */
__u64 syscall_table_step(struct syscall_table *table, __u64 now_ns);
/* From now on it counts at most 1 call in 2^halvings of those that it began by counting. */
void syscall_table_thin(struct syscall_table *table, unsigned int halvings, __u64 now_ns);
void syscall_table_stop(struct syscall_table *table, __u64 now_ns);
/* Adds the wait that the window's end found a thread in. */
void syscall_table_add_unfinished(struct syscall_table *table, const struct thread_report *report);
void syscall_table_report(const struct syscall_table *table, struct profile *profile);
void syscall_table_close(struct syscall_table *table);
