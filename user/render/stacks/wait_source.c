/* Waits as weighted stacks: alone, or with every other thread-second. */
#include <math.h>

#include "profile/file/bounds.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "render/stacks/weighted.h"
#include "util/units.h"

#define MAX_TOTAL_S 4e9 /* in nanoseconds, and with the CPU's, it fits 63 bits */
/* Time that no wait lists is rounding below this. */
#define MIN_UNLISTED_S 0.001

static const struct stack no_frames = { .end = STACK_WHOLE }, lost_frames = { .end = STACK_LOST };

struct adder {
	const struct profile *profile;
	struct weighted_stacks *stacks;
	double sum_s;
	int64_t given_ns;
};

/* Rounding the running sum keeps the total exact. */
static void add_row(struct adder *adder, struct weighted_stack row, double seconds)
{
	if (!(seconds > 0 && adder->sum_s + seconds <= MAX_TOTAL_S))
		return;
	adder->sum_s += seconds;
	row.weight = llround(adder->sum_s * NS_PER_S) - adder->given_ns;
	row.count = (int64_t)fmin(fmax((double)row.count, 0), PROFILE_MAX_SAMPLE_COUNT);
	adder->given_ns += row.weight;
	*vec_push(&adder->stacks->rows) = row;
}

/* Time of no known thread goes under the target's name. */
static struct weighted_stack of_target(const struct adder *adder, const struct stack *stack,
				       const char *leaf)
{
	return (struct weighted_stack){ .stack = stack,
					.leaf = leaf,
					.process = text_or_empty(adder->profile->target.name) };
}

static void add_wait(struct adder *adder, const struct wait *wait)
{
	const char *leaf = wait_label(&adder->stacks->labels, wait);
	struct weighted_stack row = of_target(adder, &lost_frames, leaf);
	double sampled_s = vec_sum(part, &wait->stacks, fmax(part->seconds, 0));

	if (!(sampled_s > 0)) {
		row.count = wait->count;
		add_row(adder, row, wait->seconds);
		return;
	}
	vec_for_each(part, &wait->stacks) {
		row = (struct weighted_stack){ .stack = &adder->profile->stacks.items[part->stack],
					       .pid = part->pid,
					       .tid = part->tid,
					       .request = &part->request,
					       .count = part->count,
					       .leaf = leaf };
		add_row(adder, row, fmax(part->seconds, 0) / sampled_s * wait->seconds);
	}
}

static void add_blocking_waits(const struct profile *profile, struct weighted_stacks *stacks)
{
	struct adder adder = { .profile = profile, .stacks = stacks };

	vec_for_each(wait, &profile->waits)
		if (!wait->idle)
			add_wait(&adder, wait);
}

static void add_ready_time(struct adder *adder)
{
	vec_for_each(process, &adder->profile->processes) {
		vec_for_each(thread, &process->threads) {
			struct weighted_stack row = { .stack = &no_frames,
						      .pid = process->pid,
						      .tid = thread->tid,
						      .leaf = "[runnable]" };

			add_row(adder, row, thread->time.runnable_s);
			row.leaf = "[throttled]";
			add_row(adder, row, thread->time.throttled_s);
		}
	}
}

static void add_all_time(const struct profile *profile, struct weighted_stacks *stacks)
{
	struct adder adder = { .profile = profile, .stacks = stacks };
	double unlisted_s = profile->time.blocked_s + profile->time.idle_s;

	if (cpu_source.why_empty(profile))
		add_row(&adder, of_target(&adder, &no_frames, "[running]"), profile->cpu.seconds);
	else
		cpu_source.add(profile, stacks);
	add_ready_time(&adder);
	vec_for_each(wait, &profile->waits) {
		add_wait(&adder, wait);
		unlisted_s -= wait->seconds;
	}
	if (unlisted_s >= MIN_UNLISTED_S)
		add_row(&adder, of_target(&adder, &no_frames, "[unlisted waits]"), unlisted_s);
}

static const char *why_no_waits(const struct profile *profile)
{
	if (vec_find(wait, &profile->waits, !wait->idle))
		return NULL;
	if (!profile->waits.len && profile->time.blocked_s + profile->time.idle_s > 0)
		return "This profile lists no waits. Take it again with this perfbpf.";
	return "No wait held up any work. --view wall has the idle ones too.";
}

static const char *why_no_time(const struct profile *profile)
{
	const struct time_split *time = &profile->time;

	if (time->on_cpu_s > 0 || time->runnable_s > 0 || time->throttled_s > 0 ||
	    time->blocked_s > 0 || time->idle_s > 0 || profile->waits.len)
		return NULL;
	return "No thread's time was measured. Profile the target for longer.";
}

const struct stack_source offcpu_source = {
	.count_type = "waits",
	.weight_type = "offcpu",
	.weight_unit = "nanoseconds",
	.folded_unit = NS_PER_US,
	.why_empty = why_no_waits,
	.add = add_blocking_waits,
};

const struct stack_source wall_source = {
	.count_type = "events",
	.weight_type = "wall",
	.weight_unit = "nanoseconds",
	.folded_unit = NS_PER_US,
	.why_empty = why_no_time,
	.add = add_all_time,
};
