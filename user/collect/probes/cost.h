#pragma once

#include <bpf/libbpf.h>

/* Each is also the number of probes that a call passes. */
enum probe_sites {
	PROBE_EMULATED = 1,  /* as in an allocator, or at a USDT marker */
	PROBES_AT_BOTH_ENDS, /* of a function */
};

/*
 * What one hit of a uprobe costs here, which differs tenfold between machines. It is measured on a
 * function of perfbpf's own, with `program`; a cautious guess stands in if that fails.
 */
double probe_cost_ns(const struct bpf_program *program, enum probe_sites sites);
/* Only attaches and detaches that probe. Returns 0 or -errno. */
int probe_try(const struct bpf_program *program);
