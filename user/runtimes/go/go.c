#include "runtimes/go/go.h"

#include "profile/utilization.h"
#include "util/units.h"

#define LEAST_EXCESS 2

static bool only_go_serves(const struct thread_table *threads)
{
	thread_table_for_each(member, threads)
		vec_for_each(row, &member->threads)
			if (row->totals.serves && !member->runs_go)
				return false;
	return true;
}

static void keep_share(double *phase_ms, double share)
{
	phase_ms[PHASE_RUNTIME] += (1 - share) * phase_ms[PHASE_RUNNING];
	phase_ms[PHASE_RUNNING] *= share;
}

void runtime_queue_correct(const struct thread_table *threads, struct profile *profile)
{
	double cpu_ms = profile->cpu.seconds * MS_PER_S, running_ms = 0;

	vec_for_each(bucket, &profile->requests.histogram.buckets)
		running_ms += bucket->served_ms[PHASE_RUNNING];
	if (running_ms <= LEAST_EXCESS * cpu_ms || !only_go_serves(threads) ||
	    profile->cpu.seconds >= FULL_UTILIZATION * profile->cpu.cores * profile->window.seconds)
		return;
	vec_for_each(bucket, &profile->requests.histogram.buckets)
		keep_share(bucket->served_ms, cpu_ms / running_ms);
	vec_for_each(request, &profile->requests.slowest)
		keep_share(request->served_ms, cpu_ms / running_ms);
}
