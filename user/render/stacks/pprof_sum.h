/* Adds up pprof files that write_pprof() has made of one source. */
#pragma once

#include "render/stacks/weighted.h"

struct pprof_sum;

/*
 * Of `types`, only the names are used. A `cumulative` sum is written as Go writes its totals since
 * the start: with the present time and no duration. It has no pids or tids, which come and go.
 */
struct pprof_sum *pprof_sum_new(const struct stack_source *types, bool cumulative);
/* `pprof` is unpacked. False if it is malformed, in which case a part may have been added. */
bool pprof_sum_add(struct pprof_sum *sum, const void *pprof, size_t size);
bool pprof_sum_is_empty(const struct pprof_sum *sum);
/* About what it holds in memory. */
size_t pprof_sum_bytes(const struct pprof_sum *sum);
void pprof_sum_write(FILE *out, const struct pprof_sum *sum);
void pprof_sum_free(struct pprof_sum *sum);
