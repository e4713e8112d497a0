/* Puts the probes on a process's allocator. Only that process traps. */
#pragma once

#include "binary/allocators/allocators.h"
#include "binary/allocators/library.h"
#include "collect/probes/keeper.h"
#include "collect/stacks/store.h"
#include "profile/profile.h"
#include "util/key_table.h"

struct planned_module {
	struct module *module;
	bool owned;
	struct heap_plan plan;
	bool knows_library;
	function_vec library_functions;
};

struct heap_probes {
	struct perfbpf_bpf *bpf;
	struct keeper *keeper; /* whose lease is the caller's to begin and end */
	bool live;
	/* Every call in a standard library gets its rule ahead, which takes 7 us for each. */
	bool is_exact;
	size_t library_rules;
	bool lacks_library_rules;
	VEC(struct planned_module) modules;
	struct key_table attached;		    /* a pid and a file */
	const char *allocator, *runtime, *obstacle; /* of what has been seen so far */
	/*
	 * Bursts have seen calls, but none of the C library's malloc. Where another replaces it, it
	 * is then left alone: each of its probes locks every process on the machine in turn.
	 */
	bool c_library_is_unused;
	bool was_attached;
	bool cannot_count; /* an obstacle stops every mode, not only live */
};

/* Before the programs load. */
void heap_probes_init(struct heap_probes *probes, struct perfbpf_bpf *bpf, struct keeper *keeper,
		      enum heap_mode mode);
/* Looks at the process's modules without probing them. */
void heap_probes_prepare(struct heap_probes *probes, const struct process_space *process);
/* Each returns how many files it has probed that were not probed in that process already. */
int heap_probes_attach(struct heap_probes *probes, const struct process_space *process);
/* Whether the process has an allocator that it was never attached to. */
bool heap_probes_lack(struct heap_probes *probes, const struct process_space *process);
/* For a process that has yet to exec `program`. */
int heap_probes_attach_ahead(struct heap_probes *probes, pid_t pid, const char *program);
/*
 * Has the kernel side pass the standard library's frames in this stack from now on. False if
 * `call`, the node of its site, is not one of them.
 */
bool heap_probes_learn(struct heap_probes *probes, const struct stack_store *store, uint32_t call,
		       uint32_t stack);
/* Once the lease has ended. */
void heap_probes_forget(struct heap_probes *probes);
void heap_probes_free(struct heap_probes *probes);
