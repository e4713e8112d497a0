/* Which container or unit a process belongs to. */
#pragma once

#include <sys/types.h>

#include "profile/profile.h"

struct cgroup_owner {
	enum group_kind kind;
	char *name; /* a container's name if its runtime tells it, else its short id */
	char *path; /* of its topmost cgroup, which tells it from every other */
};

/* Remembers the owners that it has met. */
struct cgroup_owners;

struct cgroup_owners *cgroup_owners_create(void);
/* NULL if the process is gone. One owner is one pointer, which lives as long as `owners`. */
const struct cgroup_owner *cgroup_owner_of(struct cgroup_owners *owners, pid_t pid);
void cgroup_owners_free(struct cgroup_owners *owners);
