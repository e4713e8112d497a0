/* Finds a module's allocation functions and wrappers, and the cheapest safe places to probe them.
 */
#pragma once

#include "binary/module.h"
#include "bpf/heap/types.h"

struct heap_probe {
	uint64_t offset; /* in the file; no two probes share one */
	union heap_cookie cookie;
};

struct known_call {
	struct call_key key;
	struct call_rule rule;
	uint64_t offset; /* in the file, of key.code_before */
};

struct heap_plan {
	/* "glibc", "musl", "jemalloc", "tcmalloc", "mimalloc" or "other"; NULL if it has none. */
	const char *allocator;
	const char *runtime; /* one in the module that keeps a heap of its own, or NULL */
	VEC(struct heap_probe) probes;
	VEC(struct known_call) calls;
	const char *obstacle; /* why it cannot be probed, or with `live` not tracked; else NULL */
	bool can_count;	      /* an obstacle, if there is one, is only to probing the returns */
};

/* `live` adds the probes of frees and returns. Quick for a module that has none of these. */
void heap_plan_make(struct module *module, bool live, struct heap_plan *plan);
void heap_plan_free(struct heap_plan *plan);
