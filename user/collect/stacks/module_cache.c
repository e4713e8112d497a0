#include "collect/stacks/module_cache.h"

#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/elf/regular_file.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"
#include "util/prefix.h"

#define MAX_MODULES 8192
#define MAX_ROOTS 1024
#define VDSO "[vdso]"
#define UPROBES "[uprobes]" /* where the kernel runs the instruction that a probe has replaced */

int module_cache_root(struct module_cache *cache, pid_t pid)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/root", pid);
	struct statx status;

	if (statx(AT_FDCWD, path, 0, STATX_INO | STATX_MNT_ID, &status))
		return -1;
	vec_for_each(root, &cache->roots)
		if (root->mount_id == status.stx_mnt_id && root->inode == status.stx_ino)
			return root->fd;

	int fd = cache->roots.len < MAX_ROOTS ? open(path, O_PATH | O_CLOEXEC) : -1;

	if (fd >= 0)
		*vec_push(&cache->roots) =
			(struct cached_root){ status.stx_mnt_id, status.stx_ino, fd };
	return fd;
}

/* Every 64-bit process has the same vDSO as perfbpf itself. */
static struct module *vdso_module(struct module_cache *cache, const struct mapping *mapping)
{
	if (mapping->end <= UINT32_MAX) {
		cache->compat_vdso =
			cache->compat_vdso ?: module_create(VDSO, NULL, -1, &runtime_hooks);
		return cache->compat_vdso;
	}
	if (cache->vdso)
		return cache->vdso;

	int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (fd >= 0 &&
	    write(fd, (void *)getauxval(AT_SYSINFO_EHDR), mapping->end - mapping->start) < 0) {
		close(fd);
		fd = -1;
	}
	cache->vdso = module_create(VDSO, elf_file_adopt(fd, VDSO), -1, &runtime_hooks);
	return cache->vdso;
}

/* A file that is written anew keeps its inode. */
static bool is_unchanged(const struct cached_module *entry)
{
	struct stat now;

	if (!entry->owns || !entry->module->file)
		return true;
	return !fstat(entry->module->file->fd, &now) && now.st_size == entry->status.st_size &&
	       !memcmp(&now.st_mtim, &entry->status.st_mtim, sizeof(now.st_mtim));
}

static int open_mapped_file(pid_t pid, int root_fd, const struct mapping *mapping,
			    struct stat *status)
{
	int fd = mapping_open(pid, mapping);
	bool by_path = fd < 0;

	if (by_path && root_fd >= 0)
		fd = regular_file_open_under(root_fd, mapping->path);
	if (fd >= 0 && (fstat(fd, status) || (by_path && status->st_ino != mapping->inode))) {
		close(fd);
		return -1;
	}
	return fd;
}

/* Containers of one image map the same builds from distinct inodes. */
static struct module *same_build(const struct module_cache *cache,
				 const struct cached_module *entry)
{
	const struct module *module = entry->module;

	vec_for_each(other, &cache->modules)
		if (*module->build_id && other->status.st_size == entry->status.st_size &&
		    !strcmp(other->module->build_id, module->build_id) &&
		    !strcmp(other->module->path, module->path) && is_unchanged(other))
			return other->module;
	return NULL;
}

static struct module *file_module(struct module_cache *cache, pid_t pid, int root_fd,
				  const struct mapping *mapping)
{
	struct cached_module entry = { mapping->device, mapping->inode, .owns = true };

	for (size_t i = cache->modules.len; i--;) {
		const struct cached_module *known = &cache->modules.items[i];

		if (known->device == entry.device && known->inode == entry.inode &&
		    (known->module->file || !strcmp(known->module->path, mapping->path)) &&
		    is_unchanged(known))
			return known->module;
	}
	if (cache->modules.len >= MAX_MODULES)
		return NULL;

	int fd = open_mapped_file(pid, root_fd, mapping, &entry.status);

	entry.module = module_create(mapping->path, elf_file_adopt(fd, mapping->path), root_fd,
				     &runtime_hooks);

	struct module *twin = same_build(cache, &entry);

	if (twin) {
		module_free(entry.module);
		entry.module = twin;
		entry.owns = false;
	}
	*vec_push(&cache->modules) = entry;
	return entry.module;
}

/* JITs that never map their code writable and executable at once keep it in a nameless file. */
static bool is_nameless(const char *path)
{
	return after_prefix(path, "/memfd:") || !strcmp(path, "/dev/zero") ||
	       !strcmp(path, "/anon_hugepage");
}

struct module *module_cache_get(struct module_cache *cache, pid_t pid, int root_fd,
				const struct mapping *mapping)
{
	if (!strcmp(mapping->path, VDSO))
		return vdso_module(cache, mapping);
	if (!strcmp(mapping->path, UPROBES)) {
		cache->uprobes = cache->uprobes ?: module_create(UPROBES, NULL, -1, &runtime_hooks);
		return cache->uprobes;
	}
	if (mapping->path[0] != '/')
		return NULL;

	struct module *module = file_module(cache, pid, root_fd, mapping);

	return module && !module->file && is_nameless(mapping->path) ? NULL : module;
}

void module_cache_free(struct module_cache *cache)
{
	vec_for_each(entry, &cache->modules)
		if (entry->owns)
			module_free(entry->module);
	vec_for_each(root, &cache->roots)
		close(root->fd);
	module_free(cache->vdso);
	module_free(cache->compat_vdso);
	module_free(cache->uprobes);
	vec_free(&cache->modules);
	vec_free(&cache->roots);
}
