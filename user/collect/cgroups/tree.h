/* Every cgroup of the mounted hierarchies, as of one moment. */
#pragma once

#include "collect/cgroups/mounts.h"

struct cgroup_node {
	const struct cgroup_mount *mount;
	char *folder, *path;
};

struct cgroup_tree {
	VEC(struct cgroup_node) nodes; /* by mount; a parent comes before its children */
};

/* `mounts` must outlive the tree. */
struct cgroup_tree cgroup_tree_read(const struct cgroup_mounts *mounts);
void cgroup_tree_free(struct cgroup_tree *tree);
/* Whether a task is in the cgroup or below it. */
bool cgroup_has_tasks(const char *folder);
