/* A file of counts, which the benchmark reads while they grow. */
#pragma once

#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

static inline uint64_t *map_counts(const char *path, size_t count)
{
	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0600);
	size_t size = count * sizeof(uint64_t);
	void *mapped = fd < 0 || ftruncate(fd, (off_t)size)
			       ? MAP_FAILED
			       : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		err(1, "cannot map %s", path);
	return mapped;
}
