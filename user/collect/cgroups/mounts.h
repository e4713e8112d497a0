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

/* Version 2, then cpu, then systemd's, then the rest. */
typedef VEC(struct cgroup_place) cgroup_place_vec;

struct cgroup_mount {
	uint32_t hierarchy;
	char *folder;
	char *root;	/* the path of the cgroup at `folder`; "" for the namespace's root */
	char *own_root; /* the folder of the namespace's root, if it is below `folder` */
};

/* In the order of the places. */
typedef VEC(struct cgroup_mount) cgroup_mount_vec;

/* From a /proc/PID/cgroup. NULL gives none. */
cgroup_place_vec cgroup_places_parse(FILE *file);
/* None if the process is gone. Pid 0 is perfbpf itself. */
cgroup_place_vec cgroup_places_of(pid_t pid);
/* Version 2 yields to a version 1 hierarchy that has the controller. NULL if there is neither. */
const struct cgroup_place *cgroup_place_for(const cgroup_place_vec *places, const char *controller);
void cgroup_places_free(cgroup_place_vec *places);

/* From a /proc/PID/mountinfo; `own` tells which hierarchy has which controllers. */
cgroup_mount_vec cgroup_mounts_parse(FILE *file, const cgroup_place_vec *own);
cgroup_mount_vec cgroup_mounts_read(void);
void cgroup_mounts_free(cgroup_mount_vec *mounts);

#define AUTO_PLACES __attribute__((cleanup(cgroup_places_free)))
#define AUTO_MOUNTS __attribute__((cleanup(cgroup_mounts_free)))

/* What follows `ancestor` in `path`: "" or "/...". NULL unless `path` is at or below it. */
const char *cgroup_path_below(const char *path, const char *ancestor);
/* The folder of a path, for the caller to free; NULL if this mount does not show it. */
char *cgroup_mount_folder(const struct cgroup_mount *mount, const char *path);
/* The same by the first mount that shows it, which is stored in `found` unless that is NULL. */
char *cgroup_place_folder(const cgroup_mount_vec *mounts, const struct cgroup_place *place,
			  const struct cgroup_mount **found);
/* Cuts `folder` to its parent. False if it is the mount's own. */
bool cgroup_folder_up(const struct cgroup_mount *mount, char *folder);
/* The path of a folder at or below the mount's, for the caller to free. */
char *cgroup_mount_path(const struct cgroup_mount *mount, const char *folder);
