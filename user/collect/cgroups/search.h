/* Finds the cgroup that --cgroup, --container or --unit names. */
#pragma once

#include "collect/settings.h"
#include "util/error.h"

struct cgroup_target {
	uint32_t hierarchy; /* its number in /proc/PID/cgroup: 0 for version 2 */
	uint64_t id;	    /* the inode of its folder, which is the kernel's id for it */
	char *path;	    /* without the mount point */
	char *folder;	    /* with it */
	char *name;	    /* for the reader: the container's, the unit's, or the path */
	bool absent; /* after a failure: nothing has that name now, though something may later */
};

/* With no match, or with several, the error lists the candidates. */
int cgroup_target_find(const struct target_settings *settings, struct cgroup_target *target,
		       struct error *err);
void cgroup_target_free(struct cgroup_target *target);
