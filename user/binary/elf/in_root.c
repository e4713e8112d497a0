#include "binary/elf/in_root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/vec.h"

#define MAX_LINKS 40 /* as in the kernel */

struct walk {
	int root_fd;
	VEC(int)
	steps; /* down from the root. ".." goes back along them, wherever they have moved */
	char *path, *rest;
	int links;
};

static int present_fd(const struct walk *walk)
{
	return walk->steps.len ? walk->steps.items[walk->steps.len - 1] : walk->root_fd;
}

static void go_back(struct walk *walk, size_t steps)
{
	for (; steps && walk->steps.len; steps--)
		close(walk->steps.items[--walk->steps.len]);
}

static int take_step(struct walk *walk, const char *name)
{
	char target[PATH_MAX] = "";
	int fd = openat(present_fd(walk), name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (readlinkat(fd, "", target, sizeof(target) - 1) < 0) {
		*vec_push(&walk->steps) = fd;
		return 0;
	}
	close(fd);
	if (++walk->links > MAX_LINKS)
		return -ELOOP;
	go_back(walk, *target == '/' ? walk->steps.len : 0);

	char *before = walk->path;

	walk->path = walk->rest = xasprintf("%s/%s", target, walk->rest ?: "");
	free(before);
	return 0;
}

static int open_by_steps(int root_fd, const char *path)
{
	struct walk walk = { root_fd, .path = xstrdup(path) };
	int result = 0;

	walk.rest = walk.path;
	for (const char *name; !result && (name = strsep(&walk.rest, "/"));) {
		if (strcmp(name, "..") == 0)
			go_back(&walk, 1);
		else if (*name && strcmp(name, ".") != 0)
			result = take_step(&walk, name);
	}
	if (!result) {
		result = fcntl(present_fd(&walk), F_DUPFD_CLOEXEC, 0);
		result = result < 0 ? -errno : result;
	}
	go_back(&walk, walk.steps.len);
	vec_free(&walk.steps);
	free(walk.path);
	return result;
}

int path_open_in_root(int root_fd, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT };
	int fd = (int)syscall(SYS_openat2, root_fd, path, &how, sizeof(how));

	if (fd >= 0)
		return fd;
	/* A filter cannot read its flags, so systemd denies it to every unit with DynamicUser. */
	return errno == ENOSYS ? open_by_steps(root_fd, path) : -errno;
}
