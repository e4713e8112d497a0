/* What container runtimes have written to disk about their containers. No daemon is asked. */
#pragma once

#include <stdio.h>

#include "collect/cgroups/mounts.h"

struct container {
	char *id;
	char *name, *pod, *pod_namespace; /* each NULL if no runtime tells it */
	string_list folders;		  /* of its cgroups, if runc tells them */
};

typedef VEC(struct container) container_vec;

enum container_state {
	CONTAINER_STATE_DOCKER,	 /* config.v2.json */
	CONTAINER_STATE_BUNDLE,	 /* an OCI config.json, as containerd and CRI-O annotate it */
	CONTAINER_STATE_STORAGE, /* containers.json, of Podman and CRI-O */
	CONTAINER_STATE_RUNC,	 /* state.json */
	CONTAINER_STATES,
};

/* Stopped containers may be among them. */
container_vec containers_read(void);
/* Far cheaper, and has those that a process in these cgroups can belong to. */
container_vec containers_read_for(const cgroup_place_vec *cgroups);
/* Adds what one file tells; `id` is its folder's name. What was known already stays. */
void containers_parse(container_vec *containers, enum container_state format, const char *id,
		      FILE *file);
/* NULL if no runtime tells of it, or `id` is NULL. */
struct container *containers_find(const container_vec *containers, const char *id);
/* The id of the container whose topmost cgroup is `folder`, for the caller to free; or NULL. */
char *containers_id_at(const container_vec *containers, const char *folder);
/* Whether it only holds its pod's namespaces open: the pause container. */
bool container_is_sandbox(const struct container *container);
/* "POD/NAME", "NAME" or the short id, for the caller to free. */
char *containers_label(const container_vec *containers, const char *id);
void containers_free(container_vec *containers);
