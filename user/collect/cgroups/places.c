#include "collect/cgroups/places.h"

#include <string.h>

#include "util/alloc.h"
#include "util/clock.h"

#define SETTLING_NS (500 * NS_PER_MS)
#define QUOTA_LIFE_NS (3 * NS_PER_S)

/* Takes `owner` over. What is known of its cgroup gives way only to a fuller name. */
static const struct cgroup_owner *keep_owner(struct places *places, struct cgroup_owner owner)
{
	struct cgroup_owner **known =
		vec_find(each, &places->owners, !strcmp((*each)->path, owner.path));

	if (!known) {
		known = vec_push(&places->owners);
		*known = xcalloc(1, sizeof(owner));
	} else if (owner.container || owner.pod ||
		   (owner.kind == GROUP_CONTAINER && (*known)->kind != GROUP_CONTAINER)) {
		cgroup_owner_free(*known);
	} else {
		cgroup_owner_free(&owner);
		return *known;
	}
	**known = owner;
	return *known;
}

/* runc writes a container's state only after its first process has joined the cgroup. */
static void settle_owner(struct places *places, struct place *place)
{
	struct cgroup_owner owner = cgroup_owner_of(&places->mounts, &place->cgroups);

	if (owner.kind == GROUP_CONTAINER)
		place->owner = keep_owner(places, owner);
	else
		cgroup_owner_free(&owner);
}

static void read_quotas(const struct places *places, struct place *place)
{
	place->cpu = cgroup_cpu_quotas(&places->mounts, cgroup_place_for(&place->cgroups, "cpu"));
	place->read_ns = monotonic_ns();
}

static void refresh(struct places *places, struct place *place)
{
	if (monotonic_ns() - place->read_ns < (place->owner_settled ? QUOTA_LIFE_NS : SETTLING_NS))
		return;
	read_quotas(places, place);
	if (!place->owner_settled && !place->owner->container && !place->owner->pod)
		settle_owner(places, place);
	place->owner_settled = true;
}

static struct place *add_place(struct places *places, __u64 key, pid_t pid)
{
	cgroup_place_vec cgroups = cgroup_places_of(pid);

	if (!cgroup_place_for(&cgroups, "cpu")) {
		cgroup_places_free(&cgroups);
		return NULL;
	}
	if (!places->by_key)
		places->mounts = cgroup_mounts_read();

	struct place *place = xcalloc(1, sizeof(*place));

	*place = (struct place){ .key = key, .cgroups = cgroups };
	place->owner = keep_owner(places, cgroup_owner_of(&places->mounts, &cgroups));
	read_quotas(places, place);
	place->first_quota_cores = place->cpu.tightest;
	HASH_ADD(hh, places->by_key, key, sizeof(key), place);
	return place;
}

const struct place *places_find(struct places *places, __u64 key, pid_t pid)
{
	struct place *place;

	HASH_FIND(hh, places->by_key, &key, sizeof(key), place);
	if (!pid)
		return place;
	if (!place)
		return add_place(places, key, pid);
	refresh(places, place);
	return place;
}

void places_free(struct places *places)
{
	struct place *place = places->by_key, *next;

	HASH_CLEAR(hh, places->by_key);
	for (; place; place = next) {
		next = place->hh.next;
		cgroup_places_free(&place->cgroups);
		free(place);
	}
	vec_for_each(owner, &places->owners) {
		cgroup_owner_free(*owner);
		free(*owner);
	}
	vec_free(&places->owners);
	cgroup_mounts_free(&places->mounts);
}
