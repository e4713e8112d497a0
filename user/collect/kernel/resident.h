/* What /proc tells of one process's resident memory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum page_kind {
	PAGES_ANONYMOUS,
	PAGES_FILE,
	PAGES_SHARED,
	PAGE_KINDS
};

struct memory_reading {
	int64_t bytes[PAGE_KINDS];
	int64_t high_water_bytes;
	pid_t parent;
};

/* Reads counters only. False if the process has exited. */
bool memory_read(pid_t pid, struct memory_reading *reading);
int64_t memory_resident_bytes(const struct memory_reading *reading);
/*
 * Adds the process's pages to `bytes`, each divided by the number of processes that map it. The
 * kernel walks the page tables for this, and meanwhile holds up the process's mmap calls.
 */
bool memory_add_proportional(pid_t pid, int64_t bytes[PAGE_KINDS]);
/* Whether it has run no exec since its fork. */
bool memory_is_forked(pid_t pid);
