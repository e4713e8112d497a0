/* Whether a task is in the target's cgroup. */
#include "bpf/task/cgroups.h"

#define MAX_HIERARCHIES 32
#define MAX_DEPTH 64

static __always_inline struct cgroup *cgroup_in_hierarchy(struct css_set *set)
{
	if (!task_settings.cgroup_hierarchy)
		return BPF_CORE_READ(set, dfl_cgrp);

	struct list_head *head = (void *)set + bpf_core_field_offset(set->cgrp_links);
	struct list_head *at = BPF_CORE_READ(head, next);

	for (int i = 0; i < MAX_HIERARCHIES && at != head; i++) {
		struct cgrp_cset_link *link = link_at(at);
		struct cgroup *cgroup = BPF_CORE_READ(link, cgrp);

		if ((__u32)BPF_CORE_READ(cgroup, root, hierarchy_id) ==
		    task_settings.cgroup_hierarchy)
			return cgroup;
		at = BPF_CORE_READ(at, next);
	}
	return NULL;
}

/* A cgroup begins with its own state, whose parent is that of the parent cgroup. */
__global int is_within_target(__u64 address)
{
	struct cgroup *cgroup = (void *)address;

	for (int depth = 0; depth < MAX_DEPTH && cgroup; depth++) {
		if (BPF_CORE_READ(cgroup, kn, id) == task_settings.cgroup_id)
			return true;
		cgroup = (void *)BPF_CORE_READ(cgroup, self.parent);
	}
	return false;
}

int in_target_cgroup(__u64 task_address)
{
	struct task_struct *task = (void *)task_address;

	return is_within_target((__u64)cgroup_in_hierarchy(BPF_CORE_READ(task, cgroups)));
}
