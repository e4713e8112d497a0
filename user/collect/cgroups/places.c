#include "collect/cgroups/places.h"

#include "util/alloc.h"

const struct place *places_find(struct places *places, __u64 key, pid_t pid)
{
	struct place *place;

	HASH_FIND(hh, places->by_key, &key, sizeof(key), place);
	if (place || !pid)
		return place;
	if (!places->owners)
		places->owners = cgroup_owners_create();

	struct place found = { .key = key,
			       .cpu = cpu_cgroup_of(pid),
			       .owner = cgroup_owner_of(places->owners, pid) };

	if (!found.cpu.path || !found.owner) {
		free(found.cpu.path);
		return NULL;
	}
	place = xcalloc(1, sizeof(*place));
	*place = found;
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
	if (places->owners)
		cgroup_owners_free(places->owners);
}
