#include "collect/cgroups/tree.h"

#include <fts.h>
#include <string.h>

#include "util/alloc.h"

/* Returns whether to go on. */
typedef bool folder_visitor(const char *folder, void *data);

struct listing {
	struct cgroup_tree *tree;
	const struct cgroup_mount *mount;
};

static int entries_by_name(const FTSENT **left, const FTSENT **right)
{
	return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* Returns whether the visitor stopped it. */
static bool walk(const char *top, folder_visitor *visit, void *data)
{
	char *tops[] = { (char *)top, NULL };
	FTS *folders =
		fts_open(tops, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV, entries_by_name);
	bool stopped = false;

	if (!folders)
		return false;
	for (const FTSENT *entry; !stopped && (entry = fts_read(folders));)
		stopped = entry->fts_info == FTS_D && !visit(entry->fts_path, data);
	fts_close(folders);
	return stopped;
}

static bool add_node(const char *folder, void *data)
{
	const struct listing *listing = data;

	*vec_push(&listing->tree->nodes) =
		(struct cgroup_node){ listing->mount, xstrdup(folder),
				      cgroup_mount_path(listing->mount, folder) };
	return true;
}

struct cgroup_tree cgroup_tree_read(const struct cgroup_mounts *mounts)
{
	struct cgroup_tree tree = { 0 };

	vec_for_each(mount, &mounts->all)
		walk(mount->folder, add_node, &(struct listing){ &tree, mount });
	return tree;
}

void cgroup_tree_free(struct cgroup_tree *tree)
{
	vec_for_each(node, &tree->nodes) {
		free(node->folder);
		free(node->path);
	}
	vec_free(&tree->nodes);
}

static bool has_content(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FCLOSE FILE *file = fopen(path, "re");

	return file && fgetc(file) != EOF;
}

/* A threaded cgroup of version 2 refuses to list its processes. */
static bool is_empty(const char *folder, void *unused)
{
	(void)unused;
	return !has_content(folder, "cgroup.threads") && !has_content(folder, "tasks");
}

bool cgroup_has_tasks(const char *folder)
{
	return walk(folder, is_empty, NULL);
}
