/* The few facts that perfbpf takes from /proc. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* NULL if the process is gone. Pid 0 is perfbpf itself. */
FILE *procfs_open(pid_t pid, const char *name);
/* Without its newline; the caller frees it. NULL if the process is gone. */
char *procfs_first_line(pid_t pid, const char *name);
/* The number after `label` in a file of "label: number" lines, or -1. */
long long procfs_number(pid_t pid, const char *name, const char *label);
/* The process that a thread belongs to, or -1. */
pid_t procfs_process_of(pid_t tid);
/* Time that a hypervisor has taken from this machine's CPUs since boot, or NAN. */
double procfs_steal_s(void);
/* How far CLOCK_MONOTONIC is ahead of the kernel's own, in perfbpf's time namespace. */
int64_t procfs_clock_offset_ns(void);
/* The process's pid in its own namespace. */
pid_t procfs_own_pid(pid_t pid);
/* The name of its executable, or "a process" if it is gone. The caller frees it. */
char *procfs_program(pid_t pid);
