/* Where to probe one module's allocator, and which calls are not allocation sites. */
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

typedef VEC(struct known_call) known_call_vec;

struct heap_plan {
	/* "glibc", "musl", "jemalloc", "tcmalloc", "mimalloc" or "other"; NULL if it has none. */
	const char *allocator;
	bool has_plain_malloc; /* without a prefix, so that it can take the C library's place */
	const char *runtime;   /* one in the module that keeps a heap of its own, or NULL */
	VEC(struct heap_probe) probes;
	known_call_vec calls;
	const char *obstacle; /* why it cannot be probed, or with `live` not tracked; else NULL */
	bool can_count;	      /* an obstacle, if there is one, is only to probing the returns */
};
