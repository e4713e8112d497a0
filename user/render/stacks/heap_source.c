/* Allocation sites as weighted stacks: all that they allocated, or what is still live. */
#include <math.h>

#include "profile/stacks.h"
#include "render/stacks/weighted.h"

#define MAX_TOTAL 4e18 /* fits 63 bits */

static const struct stack lost_frames = { .end = STACK_LOST };

struct running_sum {
	double exact;
	int64_t given;
};

struct adder {
	const struct profile *profile;
	struct weighted_stacks *stacks;
	struct running_sum count, bytes;
};

/* Rounding the running sum keeps the total exact. */
static int64_t take(struct running_sum *sum, double amount)
{
	int64_t before = sum->given;

	if (amount > 0 && sum->exact + amount <= MAX_TOTAL)
		sum->exact += amount;
	sum->given = llround(sum->exact);
	return sum->given - before;
}

static void add_row(struct adder *adder, struct weighted_stack row, double count, double bytes)
{
	row.count = take(&adder->count, count);
	row.weight = take(&adder->bytes, bytes);
	if (row.count || row.weight)
		*vec_push(&adder->stacks->rows) = row;
}

static void add_site(struct adder *adder, const struct heap_site *site, double count, double bytes)
{
	const struct profile *profile = adder->profile;
	double sampled = vec_sum(part, &site->stacks, fmax(part->share, 0));

	if (!(sampled > 0 && isfinite(sampled))) {
		struct weighted_stack row = {
			.stack = &lost_frames,
			.leaf = *text_or_empty(site->function) ? site->function : "[unknown]",
			.process = text_or_empty(profile->target.name),
		};

		add_row(adder, row, count, bytes);
		return;
	}
	bool has_sizes = fabs(vec_sum(each, &site->stacks, fmax(each->bytes_share, 0)) - 1) < 0.01;

	vec_for_each(part, &site->stacks) {
		struct weighted_stack row = { .stack = &profile->stacks.items[part->stack],
					      .pid = part->pid,
					      .tid = part->tid,
					      .request = &part->request };
		double share = fmax(part->share, 0) / sampled;

		add_row(adder, row, share * count,
			(has_sizes ? fmin(fmax(part->bytes_share, 0), 1) : share) * bytes);
	}
}

static void add_allocated(const struct profile *profile, struct weighted_stacks *stacks)
{
	struct adder adder = { .profile = profile, .stacks = stacks };

	vec_for_each(site, &profile->heap.sites)
		add_site(&adder, site, (double)site->count, (double)site->bytes);
}

static void add_live(const struct profile *profile, struct weighted_stacks *stacks)
{
	struct adder adder = { .profile = profile, .stacks = stacks };

	vec_for_each(site, &profile->heap.sites)
		add_site(&adder, site, (double)site->live_count, (double)site->live_bytes);
}

static const char *why_no_allocations(const struct profile *profile)
{
	if (vec_find(site, &profile->heap.sites, site->count > 0))
		return NULL;
	if (profile->heap.sites.len)
		return HEAP_ONLY_SHARES " --view heap has them as text, and "
					"--heap exact counts each call.";
	if (profile->heap.count == UNKNOWN_COUNT)
		return HEAP_NOT_COUNTED " --view heap, as text, says why.";
	return "No allocation was seen.";
}

static const char *why_nothing_live(const struct profile *profile)
{
	if (profile->heap.mode != HEAP_MODE_LIVE)
		return "This profile did not follow frees. Take it with --heap live.";
	if (vec_find(site, &profile->heap.sites, site->live_count > 0))
		return NULL;
	if (profile->heap.live_count == UNKNOWN_COUNT)
		return "Live blocks were not counted. --view heap, as text, says why.";
	return "No block that was allocated in the window is still live.";
}

const struct stack_source heap_source = {
	.count_type = "alloc_objects",
	.weight_type = "alloc_space",
	.weight_unit = "bytes",
	.period_type = "space",
	.folded_unit = 1,
	.why_empty = why_no_allocations,
	.add = add_allocated,
};

const struct stack_source live_source = {
	.count_type = "inuse_objects",
	.weight_type = "inuse_space",
	.weight_unit = "bytes",
	.period_type = "space",
	.folded_unit = 1,
	.why_empty = why_nothing_live,
	.add = add_live,
};
