#include "collect/cgroups/owners.h"

#include <string.h>

#include "collect/cgroups/containers.h"
#include "collect/cgroups/layout.h"
#include "util/alloc.h"

struct host_state {
	const cgroup_mount_vec *mounts;
	container_vec containers;
};

static char *copy_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

static void name_container(const struct host_state *host, const struct cgroup_place *cgroup,
			   struct cgroup_owner *owner)
{
	AUTO_FREE char *folder = cgroup_place_folder(host->mounts, cgroup, NULL);
	AUTO_FREE char *id = containers_id_at(&host->containers, folder ?: cgroup->path);
	const struct container *container = containers_find(&host->containers, id);

	if (id)
		owner->name = containers_label(&host->containers, id);
	if (!container)
		return;
	owner->pod_namespace = copy_or_null(container->pod_namespace);
	owner->pod = copy_or_null(container->pod);
	owner->container = container_is_sandbox(container) ? NULL : copy_or_null(container->name);
}

/* It has no name unless `cgroup` is the topmost of one of that kind. */
static struct cgroup_owner owner_at(const struct host_state *host, enum group_kind kind,
				    const struct cgroup_place *cgroup)
{
	const char *last = basename(cgroup->path);
	struct cgroup_owner owner = { .kind = kind };

	if (kind == GROUP_CONTAINER)
		name_container(host, cgroup, &owner);
	else if (kind == GROUP_UNIT && cgroup_layout_is_unit(last))
		owner.name = xstrdup(last);
	else if (kind == GROUP_CGROUP && strcmp(cgroup->path, "/") != 0)
		owner.name = xstrdup(cgroup->path);
	if (owner.name)
		owner.path = xstrdup(cgroup->path);
	return owner;
}

static struct cgroup_owner innermost(const struct host_state *host, const cgroup_place_vec *cgroups)
{
	static const enum group_kind kinds[] = { GROUP_CONTAINER, GROUP_UNIT, GROUP_CGROUP };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		vec_for_each(cgroup, cgroups) {
			AUTO_FREE char *path = xstrdup(cgroup->path);
			const struct cgroup_place above = { cgroup->hierarchy, .path = path };

			for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
				struct cgroup_owner owner = owner_at(host, kinds[i], &above);

				if (owner.name)
					return owner;
			}
		}
	return (struct cgroup_owner){ GROUP_CGROUP, xstrdup("/"), .path = xstrdup("/") };
}

struct cgroup_owner cgroup_owner_of(const cgroup_mount_vec *mounts, const cgroup_place_vec *cgroups)
{
	struct host_state host = { mounts, containers_read_for(cgroups) };
	struct cgroup_owner owner = innermost(&host, cgroups);

	containers_free(&host.containers);
	return owner;
}

void cgroup_owner_free(struct cgroup_owner *owner)
{
	free(owner->name);
	free(owner->path);
	free(owner->pod_namespace);
	free(owner->pod);
	free(owner->container);
}
