#include "collect/cgroups/places.h"

#include <string.h>

#include "collect/cgroups/layout.h"
#include "util/alloc.h"
#include "util/clock.h"

#define STATE_LIFE_NS NS_PER_S

/* The name of the owner of that kind whose topmost cgroup is `cgroup`, or NULL. */
static char *owner_name(const struct places *places, enum group_kind kind,
			const struct cgroup_place *cgroup)
{
	const char *last = basename(cgroup->path);

	if (kind == GROUP_UNIT)
		return cgroup_layout_is_unit(last) ? xstrdup(last) : NULL;
	if (kind == GROUP_CGROUP)
		return strcmp(cgroup->path, "/") != 0 ? xstrdup(cgroup->path) : NULL;

	AUTO_FREE char *folder = cgroup_place_folder(&places->mounts, cgroup, NULL);
	AUTO_FREE char *id = containers_id_at(&places->containers, folder ?: cgroup->path);

	return id ? containers_label(&places->containers, id) : NULL;
}

/* The innermost one. A container comes first, since it may run in a unit and have units inside. */
static struct cgroup_owner identify(const struct places *places, const cgroup_place_vec *cgroups)
{
	static const enum group_kind kinds[] = { GROUP_CONTAINER, GROUP_UNIT, GROUP_CGROUP };

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++)
		vec_for_each(cgroup, cgroups) {
			AUTO_FREE char *path = xstrdup(cgroup->path);
			const struct cgroup_place above = { cgroup->hierarchy, .path = path };

			for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
				char *name = owner_name(places, kinds[i], &above);

				if (name)
					return (struct cgroup_owner){ kinds[i], name,
								      xstrdup(path) };
			}
		}
	return (struct cgroup_owner){ GROUP_CGROUP, xstrdup("/"), xstrdup("/") };
}

static const struct cgroup_owner *known_owner(const struct places *places,
					      const cgroup_place_vec *cgroups)
{
	struct cgroup_owner owner = identify(places, cgroups);
	AUTO_FREE char *path = owner.path;

	free(owner.name);
	vec_for_each(known, &places->owners)
		if (!strcmp((*known)->path, path))
			return *known;
	return NULL;
}

static const struct cgroup_owner *owner_of(struct places *places, const cgroup_place_vec *cgroups)
{
	const struct cgroup_owner *known = known_owner(places, cgroups);

	/* A new owner may be a container that has started since the runtimes' state was read. */
	if (!known && monotonic_ns() - places->containers_read_ns > STATE_LIFE_NS) {
		containers_free(&places->containers);
		places->containers = containers_read();
		places->containers_read_ns = monotonic_ns();
		known = known_owner(places, cgroups);
	}
	if (known)
		return known;

	struct cgroup_owner *owner = xcalloc(1, sizeof(*owner));

	*owner = identify(places, cgroups);
	*vec_push(&places->owners) = owner;
	return owner;
}

const struct place *places_find(struct places *places, __u64 key, pid_t pid)
{
	struct place *place;

	HASH_FIND(hh, places->by_key, &key, sizeof(key), place);
	if (place || !pid)
		return place;

	AUTO_PLACES cgroup_place_vec cgroups = cgroup_places_of(pid);
	struct cgroup_limits cpu = cgroup_cpu_quotas(pid);

	if (!cpu.path || !cgroups.len) {
		free(cpu.path);
		return NULL;
	}
	if (!places->by_key)
		places->mounts = cgroup_mounts_read();
	place = xcalloc(1, sizeof(*place));
	*place = (struct place){ key, cpu, .owner = owner_of(places, &cgroups) };
	HASH_ADD(hh, places->by_key, key, sizeof(key), place);
	return place;
}

void places_free(struct places *places)
{
	struct place *place = places->by_key, *next;

	HASH_CLEAR(hh, places->by_key);
	for (; place; place = next) {
		next = place->hh.next;
		free(place->cpu.path);
		free(place);
	}
	vec_for_each(owner, &places->owners) {
		free((*owner)->name);
		free((*owner)->path);
		free(*owner);
	}
	vec_free(&places->owners);
	cgroup_mounts_free(&places->mounts);
	containers_free(&places->containers);
}
