/* How often each thread was found in each stack. */
#pragma once

#include "collect/stacks/names.h"
#include "collect/target/thread_table.h"

struct cpu_samples {
	struct key_table keys;
	VEC(int64_t) counts; /* by index in `keys` */
	int64_t count, dropped;
};

void cpu_samples_init(struct cpu_samples *samples);
/* `node` is what stack_store_add gave. */
void cpu_samples_add(struct cpu_samples *samples, const struct stack_record *record, uint32_t node);
void cpu_samples_report(const struct cpu_samples *samples, const struct thread_table *threads,
			struct stack_names *names, struct profile *profile);
void cpu_samples_free(struct cpu_samples *samples);
