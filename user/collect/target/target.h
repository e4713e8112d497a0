/* The processes, cgroup or machine that the user named, or the command that perfbpf starts. */
#pragma once

#include "bpf/task/types.h"
#include "collect/cgroups/search.h"

struct root {
	pid_t pid;
	int pidfd; /* pins the identity: a pid can be reused */
};

struct target {
	enum scope scope;
	bool no_children;
	struct cgroup_target cgroup;
	VEC(struct root) roots;
	char *name;    /* NULL for a cgroup, which has its own */
	char *program; /* a command's resolved path, else NULL */
	int gate;      /* a command waits to read from this socket; -1 once it runs */
};

/* Resolves the pids or the cgroup, or forks the command and holds it before its exec. */
int target_open(struct target *target, const struct target_settings *settings,
		struct profile *profile, struct error *err);
/* Fails if a root has exited, since its pid may by now be a stranger's. */
int target_check_alive(const struct target *target, struct error *err);
/* Lets a command exec. */
int target_release(struct target *target, struct error *err);
/* 0 unless the target is a command. */
pid_t target_command_pid(const struct target *target);
bool target_command_exited(const struct target *target);
bool target_cgroup_removed(const struct target *target);
void target_describe(const struct target *target, struct profile *profile);
void target_close(struct target *target);
