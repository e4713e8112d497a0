/* CPU samples as weighted stacks. They share out the CPU time that the scheduler's hooks saw. */
#include <math.h>

#include "profile/stacks.h"
#include "render/stacks/weighted.h"
#include "util/units.h"

#define MAX_CPU_S 1e9 /* in nanoseconds, it fits 63 bits */

static int64_t count_samples(const struct profile *profile)
{
	int64_t count = 0;

	vec_for_each(sample, &profile->cpu_profile.samples)
		count += sample->count;
	return count;
}

static const char *why_no_samples(const struct profile *profile)
{
	if (profile->cpu_profile.count == UNKNOWN_COUNT && !profile->cpu_profile.samples.len)
		return "This profile was saved without stacks. Take it again with this perfbpf.";
	if (!count_samples(profile))
		return "No stack was sampled. Profile the target under load, for longer, or with a "
		       "higher -F.";
	return NULL;
}

static const char *why_no_cpu_time(const struct profile *profile)
{
	const char *why = why_no_samples(profile);

	if (why)
		return why;
	if (*text_or_empty(profile->cpu_profile.event))
		return "The samples follow an event, not CPU time.";
	if (!(profile->cpu.seconds >= 0 && profile->cpu.seconds <= MAX_CPU_S))
		return "The CPU time is unavailable, so the samples have no weight. --json has "
		       "them.";
	return NULL;
}

/* Rounding the running sum keeps the total exact. */
static void add_samples(const struct profile *profile, struct weighted_stacks *stacks, double each)
{
	int64_t count = 0, given = 0;

	vec_for_each(sample, &profile->cpu_profile.samples) {
		int64_t due;

		if (!sample->count)
			continue;
		count += sample->count;
		due = llround((double)count * each);
		*vec_push(&stacks->rows) = (struct weighted_stack){
			.stack = &profile->stacks.items[sample->stack],
			.pid = sample->pid,
			.tid = sample->tid,
			.request = &sample->request,
			.count = sample->count,
			.weight = due - given,
		};
		given = due;
	}
}

static void add_cpu_time(const struct profile *profile, struct weighted_stacks *stacks)
{
	add_samples(profile, stacks,
		    profile->cpu.seconds * NS_PER_S / (double)count_samples(profile));
}

static void add_event_samples(const struct profile *profile, struct weighted_stacks *stacks)
{
	add_samples(profile, stacks, 1);
}

const struct stack_source cpu_source = {
	.count_type = "samples",
	.weight_type = "cpu",
	.weight_unit = "nanoseconds",
	.folded_unit = NS_PER_US,
	.why_empty = why_no_cpu_time,
	.add = add_cpu_time,
};

struct stack_source sampled_source(const struct profile *profile)
{
	if (!*text_or_empty(profile->cpu_profile.event))
		return cpu_source;
	return (struct stack_source){
		.count_type = "samples",
		.weight_type = profile->cpu_profile.event,
		.weight_unit = "samples",
		.folded_unit = 1,
		.why_empty = why_no_samples,
		.add = add_event_samples,
	};
}
