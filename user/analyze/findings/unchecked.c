#include "analyze/findings/unchecked.h"

#include "profile/stacks.h"
#include "util/alloc.h"

static bool is_idle(const struct profile *profile)
{
	return profile->verdict.kind == VERDICT_IDLE;
}

static bool lacks_requests(const struct profile *profile)
{
	return !profile->requests.seen;
}

static bool lacks_samples(const struct profile *profile)
{
	return profile->cpu_profile.count <= 0 || *text_or_empty(profile->cpu_profile.event);
}

static bool lacks_syscalls(const struct profile *profile)
{
	return profile->syscalls_mode != SYSCALLS_EXACT &&
	       profile->syscalls_mode != SYSCALLS_SAMPLED;
}

static bool lacks_allocations(const struct profile *profile)
{
	return profile->heap.mode == HEAP_MODE_OFF || profile->heap.mode == HEAP_MODE_NONE ||
	       profile->heap.count == UNKNOWN_COUNT;
}

static bool lacks_census(const struct profile *profile)
{
	return profile->heap.mode != HEAP_MODE_LIVE || profile->heap.live_bytes == UNKNOWN_COUNT;
}

static bool lacks_pauses(const struct profile *profile)
{
	return !profile->pauses.seen;
}

static bool lacks_counters(const struct profile *profile)
{
	const struct counters *counters = &profile->counters;

	return counters->cycles == UNKNOWN_COUNT || counters->cache_misses == UNKNOWN_COUNT ||
	       counters->branch_misses == UNKNOWN_COUNT;
}

/* clang-format off */
static const struct gap {
	bool (*applies)(const struct profile *profile);
	struct unchecked unchecked;
} gaps[] = {
	{ is_idle, { "load", "Faults that need load",
		     "the target was idle. Profile it while it works" } },
	{ lacks_requests, { "requests", "Costs per request",
			    "no requests were seen. --request says what one is" } },
	{ lacks_samples, { "cpu", "CPU time by function",
			   "no stack was sampled by time. Profile for longer, without --event" } },
	{ lacks_syscalls, { "syscalls", "Syscalls", "they were not counted. Use --syscalls exact" } },
	{ lacks_allocations, { "allocations", "Allocation counts",
			       "they were not measured. Use --heap exact" } },
	{ lacks_census, { "leaks", "Leaks by allocation site",
			  "frees were not followed. Use --heap live" } },
	{ lacks_pauses, { "pauses", "Collector pauses",
			  "none was probed. If it has a collector, see --pauses" } },
	{ lacks_counters, { "counters", "Cache and branch misses",
			    "they need hardware counters, which this profile lacks" } },
};
/* clang-format on */

unchecked_list list_unchecked(const struct profile *profile)
{
	unchecked_list list = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(gaps); i++)
		if (gaps[i].applies(profile))
			*vec_push(&list) = gaps[i].unchecked;
	return list;
}
