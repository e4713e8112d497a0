/*
 * The ceiling is the lowest limit: the cores, the quota, a serial resource, and one core for each
 * thread that serves. Threads that could take over each other's load count as one pool, so that a
 * lightly loaded pool is not held to the one worker that happened to get the work.
 */
#include "analyze/derive/derive.h"

#include <math.h>

#include "analyze/derive/breakdown.h"
#include "analyze/laws.h"
#include "analyze/words.h"
#include "profile/waits.h"

struct workers {
	double threads, cpu_s;
	bool has_spare; /* a member that served nothing */
};

static bool is_main(const struct process *process, const struct thread *thread)
{
	return thread->tid == process->pid;
}

/* An event loop, or a process for each connection. Its helpers often inherit its name. */
static bool serves_alone(const struct process *process, const struct thread *thread)
{
	return is_main(process, thread) &&
	       !vec_find(other, &process->threads,
			 other != thread && other->serves && threads_named_alike(other, thread));
}

static struct workers pool_of(const struct profile *profile, const struct process *home,
			      const struct thread *member)
{
	bool of_processes = serves_alone(home, member);
	struct workers pool = { 0 };

	vec_for_each(process, &profile->processes) {

		vec_for_each(thread, &process->threads) {
			bool same_role = of_processes ? is_main(process, thread)
						      : thread->serves || !is_main(process, thread);

			if (!same_role || !threads_named_alike(thread, member))
				continue;
			pool.threads += fmax((double)thread->count, 1);
			if (thread->serves)
				pool.cpu_s += thread->time.on_cpu_s;
			else
				pool.has_spare = true;
		}
	}
	/* Among processes, one that serves nothing is the master of the rest. */
	if (of_processes && pool.has_spare)
		pool.threads--;
	return pool;
}

static double ceiling_of(const struct profile *profile, double cpu_s, double threads)
{
	double utilization = law_utilization(cpu_s, profile->window.seconds, threads);

	return capacity_at_saturation(profile->requests.per_second, fmin(utilization, 1));
}

static void limit_by_threads(struct profile *profile)
{
	struct capacity *capacity = &profile->capacity;
	const struct thread *limit = NULL;
	struct workers limit_pool = { 0 };

	vec_for_each(process, &profile->processes) {
		vec_for_each(thread, &process->threads) {
			/* A pool allows no less than its busiest member, so few need a look. */
			if (!thread->serves || thread->count > 1 || thread->runs_loop ||
			    !(ceiling_of(profile, thread->time.on_cpu_s, 1) < capacity->ceiling))
				continue;

			struct workers pool = pool_of(profile, process, thread);
			double ceiling = ceiling_of(profile, pool.cpu_s, pool.threads);

			/* As many threads as cores: more of them would not help. */
			if (pool.threads < profile->cpu.cores && ceiling < capacity->ceiling) {
				capacity->ceiling = ceiling;
				capacity->limited_by = CEILING_THREAD;
				capacity->wait = NO_WAIT;
				capacity->runtime_limit = NULL;
				limit = thread;
				limit_pool = pool;
			}
		}
	}
	if (limit && (limit_pool.threads > 1 || limit_pool.has_spare))
		profile_note(profile,
			     "The ceiling is that of %.0f %s like %s. A server that starts more "
			     "under load can go higher.",
			     limit_pool.threads, limit_pool.threads > 1 ? "workers" : "worker",
			     words_thread(limit));
}

void capacity_unavailable(struct profile *profile, const char *reason)
{
	profile->capacity =
		(struct capacity){ .xmax = NAN, .headroom = NAN, .ceiling = NAN, .wait = NO_WAIT };
	profile_unavailable(profile, "capacity.xmax", reason);
	profile_unavailable(profile, "capacity.headroom", reason);
	profile_unavailable(profile, "capacity.ceiling", reason);
	profile_unavailable(profile, "capacity.limited_by", reason);
}

void derive_capacity(struct profile *profile)
{
	double xmax = capacity_xmax(profile->cpu.cores, profile->requests.demand_ms);
	const struct subject target = subject_of_target(profile);
	bool by_quota = profile->quota_cores > 0 && profile->quota_cores <= profile->cpu.cores;

	if (!profile->requests.seen) {
		capacity_unavailable(profile, "no requests were seen");
		return;
	}
	if (!(xmax > 0)) {
		capacity_unavailable(profile, "no CPU time was measured for the requests");
		return;
	}
	profile->capacity = (struct capacity){
		.xmax = xmax,
		.headroom = capacity_headroom(profile->requests.per_second, xmax),
		.ceiling = xmax,
		.limited_by = by_quota ? CEILING_QUOTA : CEILING_CORES,
		.wait = NO_WAIT,
	};
	/* A lock or a lone thread only looks full while the quota holds it still. */
	if (by_quota && subject_exhausts_its_quota(&target))
		return;
	limit_by_waits(profile);
	limit_by_runtimes(profile);
	limit_by_threads(profile);

	const struct wait *limit = wait_at(profile, profile->capacity.wait);

	if (limit && wait_is_sync(limit))
		profile_note(profile, "Group commit can raise the ceiling: with more clients, one "
				      "sync may cover more requests.");
}
