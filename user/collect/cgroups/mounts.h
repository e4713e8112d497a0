/* The cgroup hierarchies, where they are mounted, and a process's place in each. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "util/vec.h"

struct cgroup_place {
	uint32_t hierarchy; /* 0 for version 2 */
	char *controllers;  /* with commas between; "" for version 2 */
	char *path;	    /* from the root of perfbpf's cgroup namespace; may start with "/.." */
};

struct cgroup_places {
	VEC(struct cgroup_place) all; /* version 2, then cpu, then systemd's, then the rest */
};

struct cgroup_mount {
	uint32_t hierarchy;
	char *folder;
	char *root;	/* the path of the cgroup at `folder`; "" for the namespace's root */
	char *own_root; /* the folder of the namespace's root, if it is below `folder` */
};

struct cgroup_mounts {
	VEC(struct cgroup_mount) all; /* in the order of the places */
};

/* From a /proc/PID/cgroup. NULL gives none. */
struct cgroup_places cgroup_places_parse(FILE *file);
/* None if the process is gone. Pid 0 is perfbpf itself. */
struct cgroup_places cgroup_places_of(pid_t pid);
/* Version 2 yields to a version 1 hierarchy that has the controller. NULL if there is neither. */
const struct cgroup_place *cgroup_place_for(const struct cgroup_places *places,
					    const char *controller);
void cgroup_places_free(struct cgroup_places *places);

/* From a /proc/PID/mountinfo; `own` tells which hierarchy has which controllers. */
struct cgroup_mounts cgroup_mounts_parse(FILE *file, const struct cgroup_places *own);
struct cgroup_mounts cgroup_mounts_read(void);
void cgroup_mounts_free(struct cgroup_mounts *mounts);

/* What follows `ancestor` in `path`: "" or "/...". NULL unless `path` is at or below it. */
const char *cgroup_path_below(const char *path, const char *ancestor);
/* The folder of a path, for the caller to free; NULL if this mount does not show it. */
char *cgroup_mount_folder(const struct cgroup_mount *mount, const char *path);
/* The same by the first mount that shows it, which is stored in `found` unless that is NULL. */
char *cgroup_place_folder(const struct cgroup_mounts *mounts, const struct cgroup_place *place,
			  const struct cgroup_mount **found);
/* The path of a folder at or below the mount's, for the caller to free. */
char *cgroup_mount_path(const struct cgroup_mount *mount, const char *folder);
