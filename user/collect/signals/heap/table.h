/* Merges allocation sites by their names, into the profile. */
#pragma once

#include "collect/signals/heap/sites.h"
#include "collect/stacks/names.h"
#include "collect/target/thread_table.h"

/* How what the probes saw becomes a total. */
struct heap_scaling {
	enum {
		HEAP_AS_SEEN,
		HEAP_AT_LEAST, /* a site's figures are as seen, and the totals unknown */
		HEAP_ESTIMATED,
		HEAP_UNSCALABLE
	} kind;
	struct scaling estimates;
	double added_error; /* a share of each estimate, for what no burst could have seen */
};

void heap_report_estimate(const struct heap_scaling *scaling, const struct estimate *estimate,
			  int64_t *value, int64_t *error);
/* `now_ns`, on the kernel's clock, is what live blocks' ages count up to. */
void heap_table_report(struct heap_sites *sites, const struct perfbpf_bpf *bpf,
		       const struct heap_scaling *scaling, const struct thread_table *threads,
		       struct stack_names *names, uint64_t now_ns, struct profile *profile);
