/* Sums processes by container, unit or cgroup, and says how many cores each sum may use. */
#pragma once

#include "collect/target/thread_table.h"

struct quota_node {
	struct cgroup_limit quota;
	size_t parent;	 /* 1 more than the index of the next quota above; 0 if there is none */
	bool has_member; /* with no further quota between */
};

/* What limits the CPU time of some processes together. Starts as all zeroes. */
struct cpu_allowance {
	__u64 cpu_mask[CPU_MASK_WORDS];
	VEC(struct quota_node) quotas; /* each once, and after its parent */
	bool unlimited;		       /* one process has no quota */
};

void cpu_allowance_add(struct cpu_allowance *allowance, const struct member *member);
/* 0 if there is none. */
double cpu_allowance_quota(const struct cpu_allowance *allowance);
/* An unrestricted mask also has the CPUs that are possible but not online. */
double usable_cores(const __u64 cpu_mask[CPU_MASK_WORDS], double quota_cores);
struct process_requests requests_of_histogram(const struct response_histogram *histogram);

typedef VEC(struct group_draft) group_drafts;

/* Sets process->group. */
void groups_add(group_drafts *groups, const struct member *member, struct process *process,
		struct profile *profile);
/* Fills profile->groups, and frees `groups`. */
void groups_report(group_drafts *groups, struct profile *profile);
