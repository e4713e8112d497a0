#include "binary/elf/mappings.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "binary/elf/regular_file.h"
#include "util/alloc.h"

#define DELETED " (deleted)"

char *mapping_path(const char *text)
{
	size_t length = strcspn(text, "\n"), suffix = strlen(DELETED);

	if (length > suffix && memcmp(text + length - suffix, DELETED, suffix) == 0)
		length -= suffix;
	return must(strndup(text, length));
}

bool mapping_parse(const char *line, struct mapping *mapping)
{
	unsigned int device_major, device_minor;
	char permissions[5] = "";
	uint64_t inode;
	int path_at = 0;

	/* NOLINTNEXTLINE(cert-err34-c): the kernel prints these numbers from fields as wide. */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, permissions, &mapping->file_offset,
		   &device_major, &device_minor, &inode, &path_at) != 7)
		return false;
	if (permissions[2] != 'x')
		return false;
	mapping->device = makedev(device_major, device_minor);
	mapping->inode = inode;
	mapping->path = mapping_path(line + path_at);
	return true;
}

int mappings_read(pid_t pid, mapping_vec *mappings)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/maps", pid);
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	struct mapping mapping;
	size_t size = 0;

	if (!maps)
		return -errno;
	while (getline(&line, &size, maps) > 0)
		if (mapping_parse(line, &mapping))
			*vec_push(mappings) = mapping;
	return 0;
}

void mappings_free(mapping_vec *mappings)
{
	vec_for_each(mapping, mappings)
		free(mapping->path);
	vec_free(mappings);
}

int mapping_open(pid_t pid, const struct mapping *mapping)
{
	AUTO_FREE char *link = xasprintf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid,
					 mapping->start, mapping->end);
	int fd = regular_file_open(link);
	struct stat status;

	if (fd >= 0)
		return fd;
	/* map_files takes CAP_CHECKPOINT_RESTORE. The path may name a newer file by now. */
	fd = regular_file_open_in_root(pid, mapping->path);

	/* Another user's root takes CAP_SYS_PTRACE, but the same file is often under perfbpf's. */
	bool foreign = fd == -EACCES;

	if (foreign)
		fd = regular_file_open(mapping->path);
	if (fd >= 0 && (fstat(fd, &status) || status.st_ino != mapping->inode ||
			(foreign && status.st_dev != mapping->device))) {
		close(fd);
		return -ESTALE;
	}
	return fd;
}
