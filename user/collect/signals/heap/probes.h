/* Puts the probes on a process's allocator. Only that process traps. */
#pragma once

#include "binary/allocators/allocators.h"
#include "collect/probes/keeper.h"
#include "collect/stacks/spaces.h"
#include "util/key_table.h"

struct planned_module {
	struct module *module;
	bool owned;
	struct heap_plan plan;
};

struct heap_probes {
	struct perfbpf_bpf *bpf;
	struct keeper *keeper; /* whose lease is the caller's to begin and end */
	bool live;
	VEC(struct planned_module) modules;
	struct key_table attached;		    /* a pid and a file */
	const char *allocator, *runtime, *obstacle; /* of what has been seen so far */
	bool was_attached;
	bool cannot_count; /* an obstacle stops every mode, not only live */
};

void heap_probes_init(struct heap_probes *probes, struct perfbpf_bpf *bpf, struct keeper *keeper,
		      bool live);
/* Looks at the process's modules without probing them. */
void heap_probes_prepare(struct heap_probes *probes, const struct process_space *process);
/* Each returns how many files it has probed that were not probed in that process already. */
int heap_probes_attach(struct heap_probes *probes, const struct process_space *process);
/* For a process that has yet to exec `program`. */
int heap_probes_attach_ahead(struct heap_probes *probes, pid_t pid, const char *program);
/* Once the lease has ended. */
void heap_probes_forget(struct heap_probes *probes);
void heap_probes_free(struct heap_probes *probes);
