/* Chooses the process for a burst: mostly by its recent CPU time, since most of a pool is idle. */
#pragma once

#include "collect/stacks/spaces.h"

struct process_cpu {
	pid_t pid;
	uint64_t cpu_ns;
};

typedef VEC(struct process_cpu) process_cpu_vec;

struct choice {
	const struct process_space *process; /* NULL if none is alive */
	double chance;
};

/* `last` has what each had used at the last choice, and is brought up to date. */
struct choice choose_process(const struct spaces *spaces, process_cpu_vec *last);
