/* The files that a process has mapped as code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "util/vec.h"

struct mapping {
	uint64_t start, end, file_offset;
	dev_t device;
	ino_t inode;
	/* As the process sees it, without " (deleted)". Only a file's starts with '/'. */
	char *path;
};

typedef VEC(struct mapping) mapping_vec;

/* A copy of a path as the kernel prints it, for mapping.path. */
char *mapping_path(const char *text);
/* Parses a line of /proc/PID/maps. False unless it is an executable mapping. */
bool mapping_parse(const char *line, struct mapping *mapping);
/* Appends the process's mappings in address order. Returns 0 or -errno. */
int mappings_read(pid_t pid, mapping_vec *mappings);
void mappings_free(mapping_vec *mappings);
/* Opens the very file that is mapped, even if since deleted. Returns a descriptor or -errno. */
int mapping_open(pid_t pid, const struct mapping *mapping);
