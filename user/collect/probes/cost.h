#pragma once

#include <bpf/libbpf.h>

/*
 * What one hit of a uprobe costs here, which differs tenfold between machines. It is measured on a
 * function of perfbpf's own, with `program`; a cautious guess stands in if that fails.
 */
double probe_cost_ns(const struct bpf_program *program);
/* Only attaches and detaches that probe. Returns 0 or -errno. */
int probe_try(const struct bpf_program *program);
