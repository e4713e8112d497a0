#include "serve/follower.h"

#include <math.h>
#include <sys/param.h>

#include "collect/cgroups/search.h"
#include "util/clock.h"

/* Of a core, since a look walks every cgroup. */
#define SHARE 0.005
#define EAGER_SHARE 0.1
#define EAGER_NS (15 * NS_PER_S) /* most restarts take less */
#define FIRST_REST_NS (250 * NS_PER_MS)
#define LONGEST_REST_NS (30 * NS_PER_S)

enum sighting follower_look(struct follower *follower, struct error *err)
{
	uint64_t cpu_ns = thread_cpu_ns();
	struct cgroup_target found;
	int result = cgroup_target_find(follower->target, &found, err);
	double share = monotonic_ns() < follower->eager_until_ns ? EAGER_SHARE : SHARE;
	double wait_ns =
		fmax(FOLLOWER_EVERY_S * NS_PER_S, (double)(thread_cpu_ns() - cpu_ns) / share);

	follower->next_look_ns = monotonic_ns() + (uint64_t)wait_ns;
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

void follower_expect(struct follower *follower)
{
	follower->next_look_ns = 0;
	follower->eager_until_ns = monotonic_ns() + EAGER_NS;
}

void follower_retry(struct follower *follower)
{
	follower->id = 0;
	follower->rest_ns = MIN(MAX(2 * follower->rest_ns, FIRST_REST_NS), LONGEST_REST_NS);
	follower->next_look_ns = monotonic_ns() + follower->rest_ns;
}
