#pragma once

#include "bpf/task/thread.h"

static __always_inline struct cgrp_cset_link *link_at(struct list_head *node)
{
	return (void *)node - bpf_core_field_offset(struct cgrp_cset_link, cgrp_link);
}

/* Equal for tasks that are in the same cgroups. The address alone is soon used again. */
static __always_inline __u64 cgroups_key(struct task_struct *task)
{
	struct css_set *set = BPF_CORE_READ(task, cgroups);
	struct cgrp_cset_link *link = link_at(BPF_CORE_READ(set, cgrp_links.prev));

	return mix(mix((__u64)set, BPF_CORE_READ(set, dfl_cgrp, kn, id)),
		   BPF_CORE_READ(link, cgrp, kn, id));
}

int in_target_cgroup(__u64 task_address);
