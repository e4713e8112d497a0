#include "analyze/findings/findings.h"

#include "analyze/constructs.h"
#include "profile/stacks.h"
#include "util/alloc.h"

unchecked_list list_unchecked(const struct profile *profile)
{
	const struct counters *counters = &profile->counters;
	const struct heap *heap = &profile->heap;
	const char *own_heap = target_language(profile) == LANGUAGE_GO
				       ? "Go has a heap of its own. Use net/http/pprof"
				       : NULL;
	/* clang-format off */
	const struct {
		bool applies;
		struct unchecked unchecked;
	} gaps[] = {
		{ profile->verdict.kind == VERDICT_IDLE,
		  { "load", "Faults that need load",
		    "the target was idle. Profile it while it works" } },
		{ !profile->requests.seen,
		  { "requests", "Costs per request",
		    "no requests were seen. --request says what one is" } },
		{ profile->cpu_profile.count <= 0 || *text_or_empty(profile->cpu_profile.event),
		  { "cpu", "CPU time by function",
		    "no stack was sampled by time. Profile for longer, without --event" } },
		{ profile->syscalls_mode != SYSCALLS_EXACT &&
		  profile->syscalls_mode != SYSCALLS_SAMPLED,
		  { "syscalls", "Syscalls", "they were not counted. Use --syscalls exact" } },
		{ heap->mode == HEAP_MODE_OFF || heap->mode == HEAP_MODE_NONE ||
		  heap->count == UNKNOWN_COUNT,
		  { "allocations", "Allocation counts",
		    heap->unprobed_cpu_share > 0.1
			? "new processes ran before they could be probed. Run one as the command"
			: own_heap ?: "they were not measured. Use --heap exact" } },
		{ heap->mode != HEAP_MODE_LIVE || heap->live_bytes == UNKNOWN_COUNT,
		  { "leaks", "Leaks by allocation site",
		    own_heap ?: "frees were not followed. Use --heap live" } },
		{ !profile->pauses.seen && !vec_find(use, &profile->runtimes, use->pauses >= 0),
		  { "pauses", "Collector pauses",
		    "none was probed. If it has a collector, see --pauses" } },
		{ counters->cycles == UNKNOWN_COUNT || counters->cache_misses == UNKNOWN_COUNT ||
		  counters->branch_misses == UNKNOWN_COUNT,
		  { "counters", "Cache and branch misses",
		    "they need hardware counters, which this profile lacks" } },
	};
	/* clang-format on */
	unchecked_list list = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(gaps); i++)
		if (gaps[i].applies)
			*vec_push(&list) = gaps[i].unchecked;
	return list;
}
