/* Lets the runtime that serves the requests correct their phases, once the profile is whole. */
#include "runtimes/runtimes.h"

#include "collect/signals/runtimes/uses.h"
#include "collect/window/signal.h"

static bool only_serves(const struct thread_table *threads, const struct runtime *runtime)
{
	thread_table_for_each(member, threads)
		vec_for_each(row, &member->threads)
			if (row->totals.serves && member->runtime != runtime)
				return false;
	return true;
}

static void correct_requests(struct signal_instance *self, struct reading *reading)
{
	runtime_uses_report(&self->window->stacks.spaces, reading->profile);
	runtimes_for_each(runtime)
		if (runtime->correct_requests && only_serves(reading->threads, runtime))
			runtime->correct_requests(reading->profile);
}

const struct signal runtimes_signal = { .read = correct_requests };
