/* Resolving a path as if a folder were the root, so that no link or ".." leads out of it. */
#pragma once

/* An O_PATH descriptor, or -errno. */
int path_open_in_root(int root_fd, const char *path);
