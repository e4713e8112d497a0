#include "serve/follower.h"

#include <sys/param.h>

#include "collect/cgroups/search.h"
#include "util/clock.h"

#define LOOKS_A_CORE 200 /* a look walks every cgroup, and may take this part of a core */
#define FIRST_REST_NS (250 * NS_PER_MS)
#define LONGEST_REST_NS (30 * NS_PER_S)

enum sighting follower_look(struct follower *follower, struct error *err)
{
	uint64_t cpu_ns = thread_cpu_ns();
	struct cgroup_target found;
	int result = cgroup_target_find(follower->target, &found, err);

	cpu_ns = thread_cpu_ns() - cpu_ns;
	follower->next_look_ns = monotonic_ns() + MAX((uint64_t)(FOLLOWER_EVERY_S * NS_PER_S),
						      cpu_ns * LOOKS_A_CORE);
	if (result < 0) {
		follower->rest_ns = 0;
		return found.absent ? SIGHTING_ABSENT : SIGHTING_FAILED;
	}
	cgroup_target_free(&found);
	if (found.id == follower->id && found.hierarchy == follower->hierarchy)
		return SIGHTING_SAME;
	follower->id = found.id;
	follower->hierarchy = found.hierarchy;
	return SIGHTING_NEW;
}

void follower_retry(struct follower *follower)
{
	follower->id = 0;
	follower->rest_ns = MIN(MAX(2 * follower->rest_ns, FIRST_REST_NS), LONGEST_REST_NS);
	follower->next_look_ns = monotonic_ns() + follower->rest_ns;
}
