/* Keeps up with the code that each of the target's processes has mapped. */
#pragma once

#include <uthash.h>

#include "binary/address_space.h"
#include "collect/stacks/map_events.h"
#include "collect/stacks/module_cache.h"
#include "collect/stacks/process_vms.h"
#include "runtimes/perf_map/jit.h"

struct process_space {
	pid_t pid;
	int root_fd; /* the module cache's */
	struct address_space code;
	struct jit *jit; /* once anonymous code has been seen to run */
	struct process_vm runtime;
	uint64_t exited_ns;
	bool in_target; /* others are known only as wakers */
	bool unread;	/* its code is read from /proc when a stack first needs it */
	UT_hash_handle hh;
};

struct spaces {
	bool follow_children;
	bool lazy; /* few of the members will ever run */
	struct map_events *events;
	struct module_cache modules;
	struct process_vms vms;
	struct process_space *processes; /* by pid */
	uint64_t swept_ns;
	uint64_t target_events;
};

#define spaces_for_each_living(process, spaces)                                                    \
	for (struct process_space *process = (spaces)->processes; process;                         \
	     (process) = (process)->hh.next)                                                       \
		if ((process)->in_target && !(process)->exited_ns)

int spaces_open(struct spaces *spaces, bool follow_children, struct error *err);
/* A process that is not known yet is read from /proc, and followed from then on. */
struct process_space *spaces_process(struct spaces *spaces, pid_t pid);
/* NULL unless it is in the target, and has a runtime that is ready to be read. */
struct vm *spaces_vm(struct spaces *spaces, struct process_space *process);
/* A process has joined the target, or left it. */
void spaces_set_member(struct spaces *spaces, pid_t pid, bool in_target);
bool spaces_is_member(const struct spaces *spaces, pid_t pid);
/* Applies the changes up to a time of the kernel's clock. */
void spaces_advance(struct spaces *spaces, uint64_t time_ns);
void spaces_close(struct spaces *spaces);
