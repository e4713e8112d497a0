#include "collect/stacks/run_name.h"

#include <string.h>
#include <sys/stat.h>

#include "binary/elf/regular_file.h"
#include "collect/kernel/procfs.h"
#include "profile/stacks.h"
#include "util/alloc.h"

/* Each is looked for on the disk, for each program. */
#define MOST_NAMES 64

static void add_name(run_name_list *names, const char *name)
{
	if (*name && names->len < MOST_NAMES && !vec_find(known, names, !strcmp(*known, name)))
		*vec_push(names) = xstrdup(name);
}

void run_names_add(run_name_list *names, pid_t pid, const char *kernel_name)
{
	AUTO_FREE char *command =
		pid > 0 && names->len < MOST_NAMES ? procfs_first_line(pid, "cmdline") : NULL;

	add_name(names, kernel_name);
	/* A server that rewrites its title leaves its name as the first word. */
	if (command) {
		command[strcspn(command, " ")] = '\0';
		add_name(names, command);
	}
}

void run_names_free(run_name_list *names)
{
	vec_for_each(name, names)
		free(*name);
	vec_free(names);
}

static bool leads_to(const struct module *module, const char *path)
{
	AUTO_CLOSE int fd = regular_file_open_under(module->root_fd, path);
	struct stat found, mapped;

	return fd >= 0 && !fstat(fd, &found) && !fstat(module->file->fd, &mapped) &&
	       found.st_ino == mapped.st_ino && found.st_size == mapped.st_size;
}

/* A process can call itself anything, so a name counts only if it leads to the file. */
static char *find_link(const struct module *module, const char *name)
{
	AUTO_FREE char *beside =
		xasprintf("%.*s", (int)(path_tail(module->path) - module->path), module->path);
	const char *const folders[] = { beside, "/usr/local/bin/", "/usr/bin/", "/usr/sbin/" };

	if (name[0] == '/')
		return leads_to(module, name) ? xstrdup(name) : NULL;
	for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
		char *path = xasprintf("%s%s", folders[i], path_tail(name));

		if (leads_to(module, path))
			return path;
		free(path);
	}
	return NULL;
}

char *module_run_path(const struct module *module, const run_name_list *names)
{
	const char *own_name = path_tail(module->path);
	char *link = NULL;

	if (!module->file || module->root_fd < 0 || module->path[0] != '/' ||
	    strstr(own_name, ".so") || vec_find(name, names, !strcmp(path_tail(*name), own_name)))
		return NULL;
	vec_for_each(name, names) {
		char *path = find_link(module, *name);

		if (path && link && strcmp(path_tail(path), path_tail(link)) != 0) {
			free(path);
			free(link);
			return NULL;
		}
		if (link)
			free(path);
		else
			link = path;
	}
	return link;
}
