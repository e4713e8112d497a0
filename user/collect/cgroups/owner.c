#include "collect/cgroups/owner.h"

#include <string.h>

#include "collect/cgroups/containers.h"
#include "collect/cgroups/layout.h"
#include "collect/cgroups/mounts.h"
#include "util/alloc.h"
#include "util/clock.h"

#define STATE_LIFE_NS NS_PER_S

struct cgroup_owners {
	VEC(struct cgroup_owner *) met;
	struct cgroup_mounts mounts;
	struct containers containers;
	uint64_t read_ns;
};

/* The name of the owner whose topmost cgroup is `place`, or NULL. */
typedef char *owner_namer(const struct cgroup_owners *owners, const struct cgroup_place *place);

static char *name_container(const struct cgroup_owners *owners, const struct cgroup_place *place)
{
	AUTO_FREE char *folder = cgroup_place_folder(&owners->mounts, place, NULL);
	AUTO_FREE char *id = containers_id_at(&owners->containers, folder ?: place->path);

	return id ? containers_label(&owners->containers, id) : NULL;
}

static char *name_unit(const struct cgroup_owners *owners, const struct cgroup_place *place)
{
	const char *name = basename(place->path);

	(void)owners;
	return cgroup_layout_is_unit(name) ? xstrdup(name) : NULL;
}

static char *name_cgroup(const struct cgroup_owners *owners, const struct cgroup_place *place)
{
	(void)owners;
	return strcmp(place->path, "/") != 0 ? xstrdup(place->path) : NULL;
}

/* A container comes first, since it may run in a unit and have units inside. */
static const struct {
	enum group_kind kind;
	owner_namer *name;
} kinds[] = {
	{ GROUP_CONTAINER, name_container },
	{ GROUP_UNIT, name_unit },
	{ GROUP_CGROUP, name_cgroup },
};

static struct cgroup_owner innermost(const struct cgroup_owners *owners, size_t kind,
				     struct cgroup_place place)
{
	place.path = xstrdup(place.path);
	for (char *slash; (slash = strrchr(place.path, '/')); *slash = '\0') {
		char *name = kinds[kind].name(owners, &place);

		if (name)
			return (struct cgroup_owner){ kinds[kind].kind, name, place.path };
	}
	free(place.path);
	return (struct cgroup_owner){ 0 };
}

static struct cgroup_owner identify(const struct cgroup_owners *owners,
				    const struct cgroup_places *places)
{
	for (size_t kind = 0; kind < ARRAY_LEN(kinds); kind++)
		vec_for_each(place, &places->all) {
			struct cgroup_owner owner = innermost(owners, kind, *place);

			if (owner.kind)
				return owner;
		}
	return (struct cgroup_owner){ GROUP_CGROUP, xstrdup("/"), xstrdup("/") };
}

static void release(struct cgroup_owner *owner)
{
	free(owner->name);
	free(owner->path);
}

static const struct cgroup_owner *find_met(const struct cgroup_owners *owners,
					   const struct cgroup_places *places)
{
	struct cgroup_owner owner = identify(owners, places);
	const struct cgroup_owner *found = NULL;

	vec_for_each(met, &owners->met)
		if (!strcmp((*met)->path, owner.path))
			found = *met;
	release(&owner);
	return found;
}

/* A new owner may be a container that has started since the runtimes' state was read. */
static const struct cgroup_owner *meet(struct cgroup_owners *owners,
				       const struct cgroup_places *places)
{
	if (monotonic_ns() - owners->read_ns > STATE_LIFE_NS) {
		containers_free(&owners->containers);
		owners->containers = containers_read();
		owners->read_ns = monotonic_ns();
	}

	const struct cgroup_owner *met = find_met(owners, places);

	if (met)
		return met;

	struct cgroup_owner *owner = xcalloc(1, sizeof(*owner));

	*owner = identify(owners, places);
	*vec_push(&owners->met) = owner;
	return owner;
}

struct cgroup_owners *cgroup_owners_create(void)
{
	struct cgroup_owners *owners = xcalloc(1, sizeof(*owners));

	owners->mounts = cgroup_mounts_read();
	return owners;
}

const struct cgroup_owner *cgroup_owner_of(struct cgroup_owners *owners, pid_t pid)
{
	struct cgroup_places places = cgroup_places_of(pid);
	const struct cgroup_owner *owner =
		places.all.len ? find_met(owners, &places) ?: meet(owners, &places) : NULL;

	cgroup_places_free(&places);
	return owner;
}

void cgroup_owners_free(struct cgroup_owners *owners)
{
	if (!owners)
		return;
	vec_for_each(met, &owners->met) {
		release(*met);
		free(*met);
	}
	vec_free(&owners->met);
	cgroup_mounts_free(&owners->mounts);
	containers_free(&owners->containers);
	free(owners);
}
