#include "collect/cgroups/tree.h"

#include <fts.h>
#include <string.h>

#include "collect/kernel/procfs.h"

static int entries_by_name(const FTSENT **left, const FTSENT **right)
{
	return strcmp((*left)->fts_name, (*right)->fts_name);
}

cgroup_node_vec cgroup_tree_read(const cgroup_mount_vec *mounts, const container_vec *containers)
{
	const int options = FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT | FTS_XDEV;
	cgroup_node_vec tree = { 0 };

	vec_for_each(mount, mounts) {
		FTS *walk = fts_open((char *[]){ mount->folder, NULL }, options, entries_by_name);

		if (!walk)
			continue;
		for (const FTSENT *entry; (entry = fts_read(walk));)
			if (entry->fts_info == FTS_D)
				*vec_push(&tree) = (struct cgroup_node){
					mount, xstrdup(entry->fts_path),
					cgroup_mount_path(mount, entry->fts_path),
					containers_id_at(containers, entry->fts_path)
				};
		fts_close(walk);
	}
	return tree;
}

void cgroup_tree_free(cgroup_node_vec *tree)
{
	vec_for_each(node, tree) {
		free(node->folder);
		free(node->path);
		free(node->container);
	}
	vec_free(tree);
}

/* A threaded cgroup of version 2 refuses to list its processes. */
bool cgroup_has_tasks(const cgroup_node_vec *tree, const struct cgroup_node *top)
{
	for (const struct cgroup_node *node = top; node < tree->items + tree->len; node++) {
		if (node->mount != top->mount || !cgroup_path_below(node->folder, top->folder))
			break;

		AUTO_FREE char *task = file_line(node->folder, "cgroup.threads", "")
					       ?: file_line(node->folder, "tasks", "");

		if (task)
			return true;
	}
	return false;
}
