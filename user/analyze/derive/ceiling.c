#include "analyze/derive/ceiling.h"

#include <math.h>

void capacity_lower_to_wait(struct profile *profile, const struct wait *wait, double ceiling)
{
	struct capacity *capacity = &profile->capacity;

	if (!(ceiling < capacity->ceiling))
		return;
	capacity->ceiling = ceiling;
	capacity->limited_by = CEILING_WAIT;
	capacity->wait = wait ? wait - profile->waits.items : NO_WAIT;
	capacity->runtime_limit = NULL;
}

double serving_threads(const struct profile *profile)
{
	double count = 0;

	vec_for_each(process, &profile->processes)
		count += vec_sum(thread, &process->threads,
				 thread->serves ? fmax((double)thread->count, 1) : 0);
	return count;
}
