#include "collect/signals/heap/heap.h"

#include <sys/param.h>

#include "collect/kernel/clock.h"
#include "collect/probes/cost.h"
#include "collect/signals/heap/table.h"

#define MAX_LIVE_BLOCKS (1U << 20)
#define FIRST_HISTORY_EVERY_NS (50 * NS_PER_MS)
#define FEWEST_BURSTS 3
#define FEWEST_REQUESTS 20
/* With more of a burst spent in probes, the rate without them is anyone's guess. */
#define MOST_PROBING_SHARE 0.5
/* Of the window: what an exact count, and an estimate by time, can do without. */
#define MOST_UNCOUNTED_SHARE 0.01
#define MOST_UNSAMPLED_SHARE 0.1

bool heap_probes_throughout(enum heap_mode mode)
{
	return mode == HEAP_MODE_EXACT || mode == HEAP_MODE_LIVE;
}

void heap_configure(struct heap_watch *heap, struct perfbpf_bpf *bpf, struct stacks *stacks,
		    struct keeper *keeper, const struct collect_options *options)
{
	bool live = options->heap == HEAP_MODE_LIVE;

	heap->mode = options->heap;
	heap->stacks = stacks;
	heap->bursts.budget = options->heap_budget > 0 ? options->heap_budget : DEFAULT_HEAP_BUDGET;
	heap->history_every_ns = FIRST_HISTORY_EVERY_NS;
	heap_probes_init(&heap->probes, bpf,
			 heap_probes_throughout(heap->mode) ? keeper : &heap->bursts.keeper, live);
	if (heap->mode == HEAP_MODE_OFF)
		heap->skipped = "--heap is off";
	else if (!uprobes_prepare(bpf->progs.on_heap_call) && heap->mode == HEAP_MODE_SAMPLED)
		heap->skipped = "this kernel's probes linger for 100 ms, so bursts cannot keep to "
				"the budget; --heap exact works";
	bpf_program__set_autoload(bpf->progs.on_heap_call, !heap->skipped);
	bpf->rodata->track_blocks = live;
	if (live)
		bpf_map__set_max_entries(bpf->maps.live_blocks, MAX_LIVE_BLOCKS);
}

static int attach_everywhere(struct heap_watch *heap)
{
	const struct spaces *spaces = &heap->stacks->store.spaces;
	int attached = 0;

	heap->mappings_seen = spaces->target_events;
	spaces_for_each_living(process, spaces)
		attached += heap_probes_attach(&heap->probes, process);
	return attached;
}

int heap_attach(struct heap_watch *heap, const struct target *target, struct error *err)
{
	if (!heap->skipped)
		heap->bursts.probe_ns = probe_cost_ns(heap->probes.bpf->progs.on_heap_call);
	if (!heap_probes_throughout(heap->mode)) {
		spaces_for_each_living(process, &heap->stacks->store.spaces)
			if (!heap->skipped && !target->program)
				heap_probes_prepare(&heap->probes, process);
		return 0;
	}
	heap->probes.bpf->bss->heap_burst.pid = HEAP_EVERY_PROCESS;
	if (target->program)
		heap_probes_attach_ahead(&heap->probes, target->roots.items[0].pid,
					 target->program);
	else
		attach_everywhere(heap);
	if (heap->probes.obstacle)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot take a heap profile in %s mode: %s. Try --heap %s.",
			    heap_mode_names[heap->mode], heap->probes.obstacle,
			    heap->probes.cannot_count ? "sampled" : "exact");
	return 0;
}

void heap_follow_outages(struct heap_watch *heap, bool traced, uint64_t now_ns)
{
	if (heap->skipped)
		return;
	if (heap_probes_throughout(heap->mode)) {
		outage_begin(&heap->outage, keeper_loss(heap->probes.keeper));
		return;
	}
	if (heap->followed_ns && now_ns - heap->followed_ns > KEEPER_STANDING_NS)
		outage_begin(&heap->outage, (struct lease_loss){ heap->followed_ns, false });
	heap->followed_ns = now_ns;
	if (!traced) {
		outage_end(&heap->outage, now_ns);
		return;
	}
	outage_begin(&heap->outage, (struct lease_loss){ now_ns, true });
	heap_bursts_finish(&heap->bursts, &heap->probes, &heap->stacks->heap);
}

uint64_t heap_step(struct heap_watch *heap, double busy_cores, uint64_t now_ns)
{
	struct stacks *stacks = heap->stacks;

	if (heap->skipped || heap->outage.since_ns)
		return NEVER_NS;
	if (!heap_probes_throughout(heap->mode))
		return heap_bursts_step(&heap->bursts, &heap->probes, &stacks->heap,
					&stacks->store.spaces, busy_cores, now_ns);
	if (heap->mappings_seen != stacks->store.spaces.target_events)
		heap->probed_late |= attach_everywhere(heap) > 0;
	if (heap->mode != HEAP_MODE_LIVE)
		return NEVER_NS;
	if (now_ns >= heap->next_history_ns) {
		heap_sites_read(&stacks->heap, heap->probes.bpf, NULL);
		if (heap_sites_note_history(&stacks->heap))
			heap->history_every_ns *= 2;
		heap->next_history_ns = (heap->next_history_ns ?: now_ns) + heap->history_every_ns;
	}
	return heap->next_history_ns;
}

void heap_stop(struct heap_watch *heap, uint64_t now_ns)
{
	heap_follow_outages(heap, false, now_ns);
	outage_end(&heap->outage, now_ns);
	heap_bursts_finish(&heap->bursts, &heap->probes, &heap->stacks->heap);
}

/* Bursts are scaled by requests where they saw enough, which holds through an outage too. */
static bool lacks_too_much(const struct heap_watch *heap, const struct profile *profile)
{
	const struct burst_sums *bursts = &heap->stacks->heap.bursts;

	if (heap_probes_throughout(heap->mode))
		return outage_exceeds(&heap->outage, MOST_UNCOUNTED_SHARE, profile);
	return outage_exceeds(&heap->outage, MOST_UNSAMPLED_SHARE, profile) &&
	       (bursts->bursts < FEWEST_BURSTS || bursts->exposure[BY_REQUESTS] < FEWEST_REQUESTS);
}

/* Returns why the totals are unknown, or NULL. */
static const char *choose_scaling(const struct heap_watch *heap, const struct profile *profile,
				  struct heap_scaling *scaling)
{
	const struct burst_sums *bursts = &heap->stacks->heap.bursts;
	double probing_share = heap->bursts.probing_ns / heap->bursts.open_ns;

	*scaling = (struct heap_scaling){ .kind = HEAP_UNSCALABLE };
	if (heap->skipped)
		return heap->skipped;
	if (lacks_too_much(heap, profile))
		return outage_cause(&heap->outage);
	if (heap->probes.obstacle && !heap->probes.was_attached)
		return heap->probes.obstacle;
	if (!heap_probes_throughout(heap->mode) && bursts->bursts < FEWEST_BURSTS)
		return "the window was too short for the budget to allow enough bursts; try --heap "
		       "exact";
	if (!heap->probes.was_attached)
		return "no allocator was found in the target";
	if (heap_probes_throughout(heap->mode))
		scaling->kind = HEAP_AS_SEEN;
	else if (bursts->exposure[BY_REQUESTS] >= FEWEST_REQUESTS)
		*scaling = (struct heap_scaling){ HEAP_ESTIMATED, BY_REQUESTS,
						  (double)profile->requests.count, 0 };
	else if (probing_share < MOST_PROBING_SHARE)
		*scaling = (struct heap_scaling){ HEAP_ESTIMATED, BY_TIME, profile->window.seconds,
						  probing_share };
	else
		return "the target allocates so fast that probes set its pace, so only shares are "
		       "known; --heap exact counts";
	return NULL;
}

static void add_notes(struct heap_watch *heap, struct profile *profile)
{
	if (heap->mode == HEAP_MODE_SAMPLED)
		outage_note(&heap->outage, "Allocations were not sampled", profile);
	if (heap->probes.runtime)
		profile_note(profile,
			     "The heap of %s is its own, and the heap profile does not see it: "
			     "only calls of malloc.",
			     heap->probes.runtime);
	if (heap->probed_late)
		profile_note(profile, "Some processes or libraries came after the start, and were "
				      "probed a few ms late: their first allocations are missing.");
	if (heap->probes.obstacle && heap->probes.was_attached)
		profile_note(profile, "The heap profile is incomplete: %s.", heap->probes.obstacle);
}

void heap_report(struct heap_watch *heap, const struct thread_table *threads,
		 struct stack_names *names, struct profile *profile)
{
	const struct perfbpf_bpf *bpf = heap->probes.bpf;
	struct heap_scaling scaling;
	const char *unknown = choose_scaling(heap, profile, &scaling);

	profile->heap.mode = heap->mode;
	profile->heap.allocator = profile_text(profile, heap->probes.allocator ?: "");
	heap_sites_read(&heap->stacks->heap, bpf, NULL);
	heap_table_report(&heap->stacks->heap, bpf, &scaling, threads, names,
			  MIN(kernel_clock_ns(), bpf->bss->window.end_ns), profile);
	if (unknown)
		profile_unavailable(profile, "heap.count", unknown);
	if (heap->mode != HEAP_MODE_LIVE)
		profile_unavailable(profile, "heap.live_bytes", "only --heap live follows frees");
	add_notes(heap, profile);
}

void heap_close(struct heap_watch *heap)
{
	keeper_close(&heap->bursts.keeper);
	heap_probes_free(&heap->probes);
}
