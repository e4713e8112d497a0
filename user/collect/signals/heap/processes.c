#include "collect/signals/heap/processes.h"

#include <math.h>

#include "collect/kernel/map_walk.h"

#define FEWEST_BURSTS 3
#define MOST_UNCOUNTED_SHARE 0.01 /* of its CPU time */

struct rows {
	const struct thread_table *threads;
	struct profile *profile;
};

static void estimate(const struct heap_scaling *scaling, const struct quantity_sums *sums,
		     double unit, int64_t *value, int64_t *error)
{
	struct estimate total = { 0 };

	estimate_add(&total, &scaling->estimates, sums, unit);
	heap_report_estimate(scaling, &total, value, error);
}

/* Each of these returns why the process's figures are unknown, or NULL. */
static const char *from_bursts(const struct heap_coverage *coverage, const struct member *member,
			       double mean_bytes, struct process_heap *heap)
{
	const struct process_bursts *own = heap_sites_of_process(coverage->sites, member->pid);

	if (coverage->why_unknown)
		return coverage->why_unknown;
	if (!own || own->bursts < FEWEST_BURSTS)
		return "too few bursts probed this process; profile for longer, or try --heap "
		       "exact";
	estimate(coverage->scaling, &own->count_sums, 1, &heap->count, &heap->count_error);
	estimate(coverage->scaling, &own->bytes_sums, mean_bytes, &heap->bytes, &heap->bytes_error);
	if (!heap->bytes)
		heap->bytes_error = UNKNOWN_COUNT;
	return heap->bytes ? NULL : "no burst saw an allocation, so their size is unknown";
}

static const char *from_every_call(const struct heap_coverage *coverage,
				   const struct member *member, double bytes,
				   struct process_heap *heap)
{
	if (coverage->scaling->kind == HEAP_UNSCALABLE)
		return coverage->why_unknown;
	if (!(unprobed_share_of(coverage->unprobed, member) <= MOST_UNCOUNTED_SHARE))
		return "the process was probed late or never, or has no known allocator; run it as "
		       "the command";
	heap->count = heap->observed;
	heap->bytes = llround(bytes);
	heap->count_error = heap->bytes_error = 0;
	return NULL;
}

static bool add_block(const void *key, const void *value, void *context)
{
	const struct rows *rows = context;
	const struct live_block *block = value;
	const struct member *member = thread_table_find(rows->threads, block->process_id);
	struct process *process = member ? member_row(member, rows->profile) : NULL;

	(void)key;
	if (process && process->heap.live_count != UNKNOWN_COUNT) {
		process->heap.live_count++;
		process->heap.live_bytes += (int64_t)block->bytes;
	}
	return false;
}

void heap_processes_report(const struct heap_coverage *coverage, const struct perfbpf_bpf *bpf,
			   const struct thread_table *threads, struct profile *profile)
{
	if (!profile->processes.len) /* a census has none */
		return;
	thread_table_for_each(member, threads) {
		struct process *process = member_row(member, profile);

		if (!process)
			continue;

		struct process_heap *heap = &process->heap;
		double calls = vec_sum(row, &member->threads, (double)row->totals.allocations);
		double bytes = vec_sum(row, &member->threads, (double)row->totals.allocated_bytes);

		heap->observed = llround(calls);

		const char *why =
			coverage->throughout
				? from_every_call(coverage, member, bytes, heap)
				: from_bursts(coverage, member, bytes / fmax(calls, 1), heap);

		if (why)
			profile_unavailable(profile, "processes.heap", why);
		else if (bpf->rodata->track_blocks)
			heap->live_count = heap->live_bytes = 0;
	}
	if (bpf->rodata->track_blocks)
		map_walk(bpf->maps.live_blocks, add_block, &(struct rows){ threads, profile });
	else
		profile_unavailable(profile, "processes.heap.live_bytes",
				    "only --heap live follows frees");
}
