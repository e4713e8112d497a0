/* Opening paths that a target controls. Each call returns a read-only descriptor, or -errno. */
#pragma once

#include <sys/types.h>

/* Anything but a regular file is refused unopened: a FIFO would block, and a device may act. */
int regular_file_open(const char *path);
/* The same for a path as process `pid` sees it. No symbolic link leads out of its root. */
int regular_file_open_in_root(pid_t pid, const char *path);
/* The same, with the folder `root_fd` as the root. */
int regular_file_open_under(int root_fd, const char *path);
