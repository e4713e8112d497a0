#include "binary/elf/regular_file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "binary/elf/in_root.h"
#include "util/alloc.h"

/* `handle` is an O_PATH descriptor, so the file that is checked is the file that is opened. */
static int reopen(int handle)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", handle);
	struct stat status;
	int fd;

	if (fstat(handle, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return -ENOEXEC;
	/* Without O_NONBLOCK, a lease on the file would hold up the open. */
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

int regular_file_open(const char *path)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);

	return handle < 0 ? -errno : reopen(handle);
}

int regular_file_open_under(int root_fd, const char *path)
{
	AUTO_CLOSE int handle = path_open_in_root(root_fd, path);

	return handle < 0 ? handle : reopen(handle);
}

int regular_file_open_in_root(pid_t pid, const char *path)
{
	AUTO_FREE char *root_path = xasprintf("/proc/%d/root", pid);
	AUTO_CLOSE int root = open(root_path, O_PATH | O_CLOEXEC);

	return root < 0 ? -errno : regular_file_open_under(root, path);
}
