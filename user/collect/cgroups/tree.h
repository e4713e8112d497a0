/* Every cgroup of the mounted hierarchies, as of one moment. */
#pragma once

#include "collect/cgroups/containers.h"
#include "collect/cgroups/mounts.h"

struct cgroup_node {
	const struct cgroup_mount *mount;
	char *folder, *path;
	char *container; /* the id of the one whose topmost cgroup this is, or NULL */
};

/* By mount; each is followed by all that are below it. */
typedef VEC(struct cgroup_node) cgroup_node_vec;

/* `mounts` must outlive the tree. */
cgroup_node_vec cgroup_tree_read(const cgroup_mount_vec *mounts, const container_vec *containers);
void cgroup_tree_free(cgroup_node_vec *tree);
/* Whether a task is in the cgroup or below it. */
bool cgroup_has_tasks(const cgroup_node_vec *tree, const struct cgroup_node *top);
