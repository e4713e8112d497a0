/* Opens each file that the target maps once, while it can still be reached. */
#pragma once

#include <sys/stat.h>

#include "binary/elf/mappings.h"
#include "binary/module.h"

struct cached_module {
	dev_t device; /* these two as the mapping gave them */
	ino_t inode;
	struct stat status; /* of the open file */
	struct module *module;
	bool owns; /* false if another entry has the same build */
};

struct cached_root {
	uint64_t mount_id, inode;
	int fd;
};

struct module_cache {
	VEC(struct cached_module) modules;
	VEC(struct cached_root) roots;
	struct module *vdso, *compat_vdso, *uprobes;
};

/* The process's root folder, which the cache owns; -1 if the process is gone. */
int module_cache_root(struct module_cache *cache, pid_t pid);
/* NULL for anonymous code. `root_fd` stands in for the process once that has exited. */
struct module *module_cache_get(struct module_cache *cache, pid_t pid, int root_fd,
				const struct mapping *mapping);
void module_cache_free(struct module_cache *cache);
