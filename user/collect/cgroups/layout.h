/* What the name of a cgroup's folder tells, by the habits of container runtimes and systemd. */
#pragma once

#include <stdbool.h>

/* The id of the container whose topmost folder has this name, for the caller to free; or NULL. */
char *cgroup_layout_container(const char *name);
bool cgroup_layout_is_pod(const char *name);
/* Slices hold units rather than processes, and are not among them. */
bool cgroup_layout_is_unit(const char *name);
/* 64 hexadecimal digits, as the ids of Docker, Podman and Kubernetes are. */
bool cgroup_layout_is_digest(const char *id);
