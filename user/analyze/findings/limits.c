/* The target runs into a limit: one thread, a quota, its neighbours, or a resource. */
#include <math.h>

#include "analyze/derive/breakdown.h"
#include "analyze/findings/gain.h"
#include "analyze/findings/rules.h"
#include "analyze/verdict/causes.h"
#include "analyze/words.h"
#include "util/alloc.h"
#include "util/units.h"

#define SATURATED_SHARE 0.85 /* of the window */
#define SPARE_CORES 0.5
#define QUEUED_REQUESTS 0.5 /* beyond one for each saturated thread */
/* A resource costs no time until it runs out, so it ranks from MIN_COST at the alert up to this. */
#define EXHAUSTED_COST 0.5

static bool is_saturated(const struct profile *profile, const struct thread *thread)
{
	const struct time_split *time = &thread->time;

	return thread->serves && thread->count <= 1 && time->on_cpu_s > 2 * time->runnable_s &&
	       time->on_cpu_s + time->runnable_s >= SATURATED_SHARE * profile->window.seconds;
}

static bool is_of_thread(const struct profile *profile, const struct cpu_sample *sample,
			 const void *thread)
{
	(void)profile;
	return sample->tid == ((const struct thread *)thread)->tid;
}

static const struct thread *busiest_saturated(const struct profile *profile, int *count)
{
	const struct thread *busiest = NULL;

	vec_for_each(process, &profile->processes) {
		vec_for_each(thread, &process->threads) {
			if (!is_saturated(profile, thread))
				continue;
			++*count;
			if (!busiest || thread->time.on_cpu_s > busiest->time.on_cpu_s)
				busiest = thread;
		}
	}
	return busiest;
}

/* More threads help only if requests queue: one client, or a batch job, gains nothing by them. */
void find_saturated_thread(struct profile *profile)
{
	double window_s = profile->window.seconds, cores = profile->cpu.cores;
	double in_flight = profile->requests.in_flight;
	double spare = cores - profile->cpu.seconds / window_s;
	int count = 0;
	const struct thread *thread = busiest_saturated(profile, &count);

	if (!thread || profile->target.kind == TARGET_SYSTEM || !cost_is_per_request(profile) ||
	    !(spare >= SPARE_CORES && cores >= count + SPARE_CORES &&
	      in_flight >= count + QUEUED_REQUESTS))
		return;

	const char *others =
		count > 1 ? profile_textf(profile, ", and %d more like it,", count - 1) : "";
	const char *text = profile_textf(
		profile,
		"The thread %s%s computed for %s of the window with %.1f %ss in flight, while %.1f "
		"of the target's %.3g cores went unused.",
		words_name(profile, thread->name, "without a name"), others,
		words_share(profile, fmin(thread->time.on_cpu_s / window_s, 1)), in_flight,
		unit_name(profile), spare, cores);

	finding_at(finding_add(profile, "saturated_thread", 1 - count / fmin(cores, in_flight),
			       text,
			       "Spread the work: more workers, one instance for each core, or "
			       "a pool for the costly part. Or make its hottest code cheaper."),
		   cpu_part_where(profile, is_of_thread, thread).hottest);
}

static const char *advise_on_quota(const struct cpu_use *cpu)
{
	if (cpu->utilization < ALERT_UTILIZATION)
		return "The quota goes in bursts, or to other processes of the cgroup: raise the "
		       "CPU limit (cpu.max), or run fewer threads at once.";
	return "Raise the CPU limit (cpu.max), or make the hottest code cheaper.";
}

static void find_throttled_groups(struct profile *profile)
{
	vec_for_each(group, &profile->groups) {
		const struct subject subject = { .cpu = &group->cpu, .time = &group->time };
		const struct breakdown breakdown = breakdown_of_threads(&subject);
		double cost = breakdown_ms(&breakdown, VERDICT_THROTTLED) / breakdown.total_ms;

		if (group->verdict.kind != VERDICT_THROTTLED || !(cost > 0))
			continue;

		const char *name = words_name(profile, group->name, "a group");
		const char *share = words_share(profile, cost);
		const char *text = profile_textf(
			profile,
			"A CPU quota stopped the threads of %s for %s of their active time.", name,
			share);
		struct finding *finding = finding_add(profile, "throttling", cost, text,
						      advise_on_quota(&group->cpu));

		finding->gain_share = finding->cost;
		finding->gain = profile_textf(profile, "An estimate: %s of the active time of %s.",
					      share, name);
	}
}

void find_throttling(struct profile *profile)
{
	bool throttled = profile->verdict.kind == VERDICT_THROTTLED;
	/* Where throttled time is unknown, it is part of the runnable time. */
	bool hidden = throttled && isnan(profile->time.throttled_s);
	double cost = cost_of_phase(profile, hidden ? PHASE_RUNNABLE : PHASE_THROTTLED);
	double cores = profile->quota_cores;

	if (profile->target.kind == TARGET_SYSTEM) {
		find_throttled_groups(profile);
		return;
	}
	if (!throttled && (cost < WORTH_A_MENTION || profile->verdict.kind == VERDICT_IDLE))
		return;

	const char *text = profile_textf(
		profile,
		"The cgroup ran out of its CPU quota%s, and its threads were stopped for %s%s.",
		cores > 0 ? profile_textf(profile, " of %.3g core%s", cores, cores == 1 ? "" : "s")
			  : "",
		hidden ? "up to " : "",
		words_s(profile, hidden ? profile->time.runnable_s : profile->time.throttled_s));

	finding_at_hottest(profile, finding_add(profile, "throttling", cost, text,
						advise_on_quota(&profile->cpu)));
}

static void add_starvation(struct profile *profile, const char *cause, const char *advice)
{
	finding_add(profile, "starvation", cost_of_phase(profile, PHASE_RUNNABLE),
		    profile_textf(profile,
				  "Threads were ready but had no CPU for %s. The target got %s of "
				  "its cores; %s.",
				  words_s(profile, profile->time.runnable_s),
				  words_share(profile, profile->cpu.utilization), cause),
		    advice);
}

void find_starvation(struct profile *profile)
{
	if (profile->target.kind == TARGET_SYSTEM || profile->verdict.kind != VERDICT_STARVED)
		return;
	if (preempts_itself(profile))
		add_starvation(profile, "its threads queued behind each other",
			       "Check that they may use all its cores (taskset -apc PID), and what "
			       "runs on the others.");
	else
		add_starvation(
			profile,
			profile_textf(profile, "other work held them%s", say_preemptors(profile)),
			"Move that work away, or give the target cores of its own (taskset, "
			"cpuset) or a higher priority (nice, cpu.weight).");
}

static const struct limit_words {
	const char *unit;
	double per_unit;
	const char *at_limit, *advice;
} limit_words[] = {
	[RESOURCE_CPU] = { "cores", 1, "requests queue without bound",
			   "Add cores or instances, or make the hottest code cheaper." },
	[RESOURCE_MEMORY] = { "MB of memory", BYTES_PER_MB, "the kernel reclaims, swaps or kills",
			      "Raise the memory limit, or find what holds the memory with --heap "
			      "live." },
	[RESOURCE_FDS] = { "descriptors", 1, "open and accept fail with EMFILE",
			   "Close what is no longer used, or raise the limit (ulimit -n, "
			   "LimitNOFILE)." },
	[RESOURCE_PIDS] = { "tasks", 1, "fork and pthread_create fail with EAGAIN",
			    "Use a bounded pool and reap the children, or raise the limit "
			    "(pids.max, ulimit -u)." },
	[RESOURCE_STACK] = { "KB of stack", 1024, "the program crashes",
			     "Move large arrays to the heap and bound the recursion, or raise the "
			     "stack's size." },
};

/* A batch job is meant to fill its cores, and a spent quota is the throttling rule's. */
static bool cpu_limit_matters(const struct profile *profile)
{
	return profile->target.kind == TARGET_SYSTEM ||
	       (cost_is_per_request(profile) && profile->verdict.kind != VERDICT_THROTTLED);
}

static void add_limit(struct profile *profile, const struct resource_limit *use,
		      const struct limit_words *words)
{
	bool is_cpu = use->resource == RESOURCE_CPU;
	double nearness = fmin((use->utilization - ALERT_UTILIZATION) / (1 - ALERT_UTILIZATION), 1);

	if (is_cpu && !cpu_limit_matters(profile))
		return;

	const char *text = profile_textf(
		profile, "%.*f of %.6g %s are in use (%s), by the limit of %s.", is_cpu ? 2 : 0,
		use->used / words->per_unit, use->limit / words->per_unit, words->unit,
		words_share(profile, use->utilization),
		words_name(profile, use->owner, "the target"));

	if (is_cpu && profile->target.kind != TARGET_SYSTEM) {
		double queued =
			1 - profile->requests.demand_ms / profile->requests.response_ms.mean;
		double cost = fmin(queued, cost_of_cpu(profile, 1));
		struct finding *finding = finding_add(profile, "cpu_budget", fmax(cost, MIN_COST),
						      text, words->advice);

		finding_estimate_gain(profile, finding, fmax(cost, 0));
		finding_at_hottest(profile, finding);
		return;
	}
	finding_add(profile, profile_textf(profile, "%s_budget", resource_names[use->resource]),
		    MIN_COST + nearness * (EXHAUSTED_COST - MIN_COST), text, words->advice)
		->gain =
		profile_textf(profile, "Room, not time: at the limit, %s.", words->at_limit);
}

void find_tight_limits(struct profile *profile)
{
	vec_for_each(use, &profile->limits)
		if (use->utilization >= ALERT_UTILIZATION && isfinite(use->utilization) &&
		    use->resource < RESOURCES)
			add_limit(profile, use, &limit_words[use->resource]);
}
