/*
 * The processes of a launched command, from the kernel's events. Past TREE_LIMIT, the briefest give
 * up their rows and are counted with their nearest ancestor that has one.
 */
#pragma once

#include <uthash.h>

#include "bpf/job/types.h"
#include "collect/signals/job/usage.h"

#define TREE_LIMIT 10000

struct cpu_point {
	double at_s, cpu_s;
};

/* A process or, if that went on to exec after real work, its time up to then. */
struct run {
	__u64 id;
	struct run *parent;
	char *program, *command; /* NULL until the launched command's own exec */
	struct job_process row;	 /* its figures; indexes and texts come at the end */
	double until_s;		 /* the end of its own work, as far as is known */
	double earlier_cpu_s;	 /* that its process's clock had when it began */
	__u64 pipe_peer, pipe_ns;
	VEC(struct cpu_point) curve; /* readings of that clock */
	bool exited, was_replaced, is_dropped;
	int64_t index;
	UT_hash_handle hh;
};

struct tree {
	__u64 start_ns;		/* of the window */
	VEC(struct run *) runs; /* parents first */
	struct run *by_id;	/* each process's last */
	size_t next_pruning;
	int64_t count;
	struct usage usage;
};

/* The launched command's own process. */
void tree_plant(struct tree *tree, __u64 process_id);
/* `size` is that of the whole record. */
void tree_take(struct tree *tree, const struct job_event *event, size_t size);
/* A reading of a living process's CPU clock. */
void run_note_cpu(struct run *run, double at_s, double clock_s);
/* Fills what is measured of profile->job. Call it once. */
void tree_report(struct tree *tree, struct profile *profile);
/* After that: fills the command and the times of a process's row. False if it has lost its run. */
bool tree_describe(const struct tree *tree, __u64 process_id, const struct batch_job *job,
		   struct process *process);
void tree_free(struct tree *tree);
