/* Reading the text files of /proc, /sys and the cgroups, and a few facts from /proc. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/alloc.h"

/* Each line comes without its newline. A NULL file has none. */
#define for_each_line(line, file) for (AUTO_FREE char *line = NULL; next_line(file, &(line));)
bool next_line(FILE *file, char **line);

FILE *file_open(const char *folder, const char *name);
/* The rest of the first line that begins with `start`, for the caller to free; or NULL. */
char *file_line(const char *folder, const char *name, const char *start);
/* The number there. NAN if there is none, as for "max". */
double file_number(const char *folder, const char *name, const char *start);

/* NULL if the process is gone. Pid 0 is perfbpf itself. */
FILE *procfs_open(pid_t pid, const char *name);
/* Without its newline; the caller frees it. NULL if the process is gone. */
char *procfs_first_line(pid_t pid, const char *name);
/* The number after `label` in a file of "label: number" lines, or -1. */
long long procfs_number(pid_t pid, const char *name, const char *label);
/* As file_number(), for several lines in one pass. False if one is missing. */
bool procfs_numbers(pid_t pid, const char *name, const char *const *starts, size_t count,
		    double *numbers);
/* A field of /proc/PID/stat after the name, numbered as in proc(5); 0 if the process is gone. */
uint64_t procfs_stat_field(pid_t pid, int field);
/* Time that a hypervisor has taken from this machine's CPUs since boot, or NAN. */
double procfs_steal_s(void);
/* How far CLOCK_MONOTONIC is ahead of the kernel's own, in perfbpf's time namespace. */
int64_t procfs_clock_offset_ns(void);
/* The process's pid in its own namespace. */
pid_t procfs_own_pid(pid_t pid);
/* The name of its executable, or "a process" if it is gone. The caller frees it. */
char *procfs_program(pid_t pid);
/* How often a listener's backlog was full, in the process's network namespace; -1 if unknown. */
long long procfs_listen_overflows(pid_t pid);
