/*
 * A limit whose size cannot be seen, such as a semaphore's. If a queue stands before it for all of
 * the window, the rate that was measured is its ceiling.
 */
#pragma once

#include "profile/profile.h"

enum standing_queue {
	QUEUE_NONE,
	QUEUE_FOR_THREAD,  /* the only one that serves, which is in that wait */
	QUEUE_FOR_PERMITS, /* of a semaphore, a channel or a pool of objects */
};

/* Both need derive_pool(). `wait` may be NULL. */
enum standing_queue standing_queue_of(const struct profile *profile, const struct wait *wait);
void limit_by_queues(struct profile *profile);
