/* What perfbpf knows of one language runtime. Any member that does not apply is left out. */
#pragma once

#include <linux/types.h>

#include "binary/elf/functions.h"
#include "binary/runtime_hooks.h"
#include "binary/symbolize/address_names.h"
#include "bpf/task/types.h"
#include "profile/profile.h"
#include "runtimes/vm/vm.h"

/* A list that ends with NULL. */
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The USDT markers around a pause of the garbage collector. */
struct gc_markers {
	const char *file; /* a part of the name of the file that has them */
	const char *provider, *start, *done;
	bool start_gives_generation;
	const char *naming; /* its first argument names what the thread does next */
};

/* Glob patterns for a frame. A list ends with a NULL function, and a NULL file is any. */
struct construct_rule {
	const char *function, *file;
	enum construct construct;
};

#define CONSTRUCT_RULES(...) ((const struct construct_rule[]){ __VA_ARGS__, { 0 } })

/* How frames tell what a wait is. */
struct wait_constructs {
	const struct construct_rule *rules; /* of those that match, the outermost frame's holds */
	size_t depth;			    /* frames of the language that are looked at */
	enum construct otherwise;	    /* if the runtime itself makes the call */
	const struct construct_rule *native_rules;
	bool begins_in_rule; /* else the runtime has only interrupted those frames */
};

/* Glob patterns for the frames of a parked task. */
struct task_roles {
	const char *const *handlers; /* under which it has a request */
	const char *const *accepts;
};

struct runtime {
	const char *name; /* as it reads within a sentence */

	/* Frames that are read from its memory. */
	const struct vm_reader *reader;
	const char *title;    /* as it stands before a version */
	const char *versions; /* that the reader knows */
	enum language language;
	bool reads_on_arm64;
	struct wait_constructs waits;
	struct task_roles tasks;

	/* Frames in a file. NULL if the file has no table of this runtime's. */
	struct code_table *(*read_code_table)(const struct elf_file *file);

	/* Frames in JIT code, which a perf map names. */
	const char *program; /* how the name of its executable begins */
	const char *perf_map_advice;
	/* False, with the label as it was, unless that has this runtime's form. */
	bool (*parse_label)(char *label, struct address_name *name);

	/* The heap. */
	bool (*has_own_heap)(const struct elf_file *file);
	const char *const *allocation_wrappers; /* for symbol_matches(); mangled and demangled */
	struct gc_markers gc;

	/* Waits: parts of the names of functions that take a lock. */
	const char *const *lock_functions;

	/* Probes: adds marker_role bits for its own functions. Returns why one is unsafe, or NULL.
	 */
	const char *(*check_probe)(const function_vec *functions, const struct function *function,
				   uint64_t *roles);

	/* Whether the kernel side saw it in a thread. What follows applies to such processes. */
	bool (*runs_thread)(const struct thread_totals *thread);
	bool grows_stacks; /* in its heap, so that only the first thread's has a limit */
	/* For a whole profile in which nothing else serves requests. */
	void (*correct_requests)(struct profile *profile);
};
