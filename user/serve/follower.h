/* Looks out for the cgroup of a target that can come back under its name, as a unit does. */
#pragma once

#include <stdint.h>

#include "collect/settings.h"
#include "util/error.h"

#define FOLLOWER_EVERY_S 0.1 /* between looks, at least */

struct follower {
	const struct target_settings *target; /* NULL if it is not followed */
	uint32_t hierarchy;		      /* of the cgroup that was found last */
	uint64_t id;
	uint64_t next_look_ns, rest_ns, eager_until_ns;
};

enum sighting {
	SIGHTING_NEW,
	SIGHTING_SAME,
	SIGHTING_ABSENT, /* this and the next fill the error */
	SIGHTING_FAILED,
};

/* Also sets next_look_ns. */
enum sighting follower_look(struct follower *follower, struct error *err);
/* The cgroup has gone, or emptied. It looks again at once, and often for a while. */
void follower_expect(struct follower *follower);
/* The new cgroup could not be measured. It will count as new again, after ever longer rests. */
void follower_retry(struct follower *follower);
