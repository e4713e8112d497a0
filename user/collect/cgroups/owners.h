/* The container, unit or other cgroup that a process counts under. */
#pragma once

#include "collect/cgroups/mounts.h"
#include "profile/profile.h"

struct cgroup_owner {
	enum group_kind kind;
	char *name; /* a container's name if its runtime tells it, else its short id */
	char *path; /* of its topmost cgroup, which tells it from every other */
	char *pod_namespace, *pod, *container; /* each NULL if it has none; a sandbox has no name */
};

/* The innermost one. A container comes first, since it may run in a unit and have units inside. */
struct cgroup_owner cgroup_owner_of(const cgroup_mount_vec *mounts,
				    const cgroup_place_vec *cgroups);
void cgroup_owner_free(struct cgroup_owner *owner);
