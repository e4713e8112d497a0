/* Takes the kernel side's snapshots as they come, and reports every profile that has stacks. */
#pragma once

#include <poll.h>

#include "collect/kernel/skeleton.h"
#include "collect/signals/cpu/cpu.h"
#include "collect/signals/heap/sites.h"
#include "collect/signals/offcpu/samples.h"

struct stacks {
	struct ring_buffer *ring;
	struct stack_store store;
	struct cpu_samples cpu;
	struct wait_samples waits;
	struct heap_sites heap;
	uint64_t consume_until_ns, deaf_until_ns;
};

/* Before the programs load. */
void stacks_configure(struct perfbpf_bpf *bpf, unsigned int sample_hz);
int stacks_open(struct stacks *stacks, const struct perfbpf_bpf *bpf,
		const struct thread_table *threads, struct error *err);
/* Fills two entries for poll(), and returns how long it may wait before they are asked for anew. */
uint64_t stacks_prepare_poll(const struct stacks *stacks, struct pollfd events[2]);
/* `events` is what poll() made of them, or NULL. */
void stacks_consume(struct stacks *stacks, const struct pollfd events[2]);
/* The requests and the processes must be reported already. */
void stacks_report(struct stacks *stacks, const struct perfbpf_bpf *bpf,
		   const struct thread_table *threads, struct stack_names *names,
		   struct profile *profile);
void stacks_close(struct stacks *stacks);
