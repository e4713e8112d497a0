/* The heap profile, in each of its modes. */
#include <math.h>
#include <sys/param.h>

#include "collect/kernel/clock.h"
#include "collect/probes/cost.h"
#include "collect/signals/heap/bursts.h"
#include "collect/signals/heap/processes.h"
#include "collect/window/signal.h"
#include "util/clock.h"

#define MAX_LIVE_BLOCKS (1U << 20)
#define FIRST_HISTORY_EVERY_NS (50 * NS_PER_MS)
#define FEWEST_BURSTS 3
#define FEWEST_EFFECTIVE_BURSTS 2
#define FEWEST_REQUESTS 20
#define MOST_PACE_SETTING_SHARE 0.5 /* of the calls that were seen */
/* Of the window or its CPU time: what an exact count, and an estimate, can do without. */
#define MOST_UNCOUNTED_SHARE 0.01
#define MOST_UNSAMPLED_SHARE 0.1

struct heap_state {
	struct window *window;
	enum heap_mode mode;
	bool throughout;     /* every call is probed */
	const char *skipped; /* why nothing is probed */
	struct heap_probes probes;
	struct heap_sites sites;
	struct heap_bursts bursts;
	struct outage outage; /* of the bursts */
	uint64_t stepped_ns;
	uint64_t mappings_seen;
	struct unprobed unprobed;
	uint64_t looked_ns; /* for new processes and libraries */
	uint64_t history_every_ns, next_history_ns;
};

static int open_heap(struct signal_instance *self, struct error *err)
{
	const struct heap_settings *settings = self->settings;
	struct heap_state *heap = self->state;

	heap->window = self->window;
	heap->mode = settings->mode;
	heap->throughout = heap->mode == HEAP_MODE_EXACT || heap->mode == HEAP_MODE_LIVE;
	heap->history_every_ns = FIRST_HISTORY_EVERY_NS;
	heap->bursts = (struct heap_bursts){ self->window, &heap->probes, &heap->sites,
					     .overhead = settings->overhead };
	heap_sites_init(&heap->sites);
	if (heap->throughout && self->window->pacer.max_overhead)
		return fail(
			err, ERROR_USAGE,
			"--max-overhead cannot limit a heap profile that probes every call. Use "
			"--heap sampled, or leave the limit out.");
	return 0;
}

static void take_snapshot(void *context, const struct stack_record *record)
{
	struct heap_state *heap = context;

	if (record->subject.kind != SNAPSHOT_HEAP)
		return;

	struct stack_store *store = &heap->window->stacks;
	struct site *site = heap_sites_add_stack(&heap->sites, store, record);

	if (site && site->call != NO_INDEX)
		site->was_learned |=
			heap_probes_learn(&heap->probes, store, site->call,
					  site->stacks.items[site->stacks.len - 1].node);
}

static void configure(struct signal_instance *self)
{
	struct heap_state *heap = self->state;
	struct perfbpf_bpf *bpf = self->window->bpf;
	bool live = heap->mode == HEAP_MODE_LIVE;

	heap_probes_init(&heap->probes, bpf,
			 heap->throughout ? &self->window->keeper : &heap->bursts.keeper,
			 heap->mode);
	if (heap->mode == HEAP_MODE_OFF)
		heap->skipped = "--heap is off";
	else if (!uprobes_prepare(bpf->progs.on_heap_call) && !heap->throughout)
		heap->skipped = "this kernel's probes linger for 100 ms, so bursts cannot keep to "
				"the allowed overhead; --heap exact works";
	bpf_program__set_autoload(bpf->progs.on_heap_call, !heap->skipped);
	bpf->rodata->track_blocks = live;
	if (live)
		bpf_map__set_max_entries(bpf->maps.live_blocks, MAX_LIVE_BLOCKS);
	window_listen(self->window, take_snapshot, heap);
}

/* Before the window opens, nothing is late. */
static void attach_everywhere(struct heap_state *heap)
{
	const struct spaces *spaces = &heap->window->stacks.spaces;

	heap->mappings_seen = spaces->target_events;
	spaces_for_each_living(process, spaces) {
		if (!heap_probes_attach(&heap->probes, process))
			continue;

		uint64_t cpu_ns = process_cpu_ns(process->pid) ?: NEVER_NS;
		uint64_t late_ns = MIN(cpu_ns, monotonic_ns() - heap->looked_ns);

		unprobed_add_attached(&heap->unprobed, process->pid,
				      heap->window->opened_ns ? late_ns : 0);
	}
}

/* A probed process can run another program, with its own allocator, and exit before it is seen. */
static void note_missed_programs(struct heap_state *heap)
{
	for (const struct process_space *process = heap->window->stacks.spaces.processes; process;
	     process = process->hh.next)
		if (process->exited_ns && unprobed_knows(&heap->unprobed, process->pid) &&
		    heap_probes_lack(&heap->probes, process))
			unprobed_add(&heap->unprobed, process->pid,
				     monotonic_ns() - heap->looked_ns);
}

static int attach(struct signal_instance *self, struct error *err)
{
	struct heap_state *heap = self->state;
	struct window *window = self->window;
	const struct target *target = &window->target;

	if (heap->skipped)
		return 0;
	thread_table_for_each(member, &window->threads)
		unprobed_add(&heap->unprobed, member->pid, 0);
	heap->bursts.probe_ns = probe_cost_ns(window->bpf->progs.on_heap_call, PROBE_EMULATED);
	if (!heap->throughout) {
		spaces_for_each_living(process, &window->stacks.spaces)
			if (!target->program)
				heap_probes_prepare(&heap->probes, process);
		return 0;
	}
	if (window_lease_probes(window, "--heap", err))
		return -1;
	window->bpf->bss->heap_burst.pid = HEAP_EVERY_PROCESS;
	if (!target->program)
		attach_everywhere(heap);
	else if (heap_probes_attach_ahead(&heap->probes, target_command_pid(target),
					  target->program))
		unprobed_add_attached(&heap->unprobed, target_command_pid(target), 0);
	if (heap->probes.obstacle)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot take a heap profile in %s mode: %s. Try --heap %s.",
			    heap_mode_names[heap->mode], heap->probes.obstacle,
			    heap->probes.cannot_count ? "sampled" : "exact");
	return 0;
}

/* No burst runs beside a tracer, or while perfbpf is suspended. */
static void follow_outages(struct heap_state *heap, bool traced, uint64_t now_ns)
{
	if (heap->stepped_ns && now_ns - heap->stepped_ns > KEEPER_STANDING_NS)
		outage_begin(&heap->outage, (struct lease_loss){ heap->stepped_ns, false });
	heap->stepped_ns = now_ns;
	if (!traced) {
		outage_end(&heap->outage, now_ns);
		return;
	}
	outage_begin(&heap->outage, (struct lease_loss){ now_ns, true });
	heap_bursts_finish(&heap->bursts);
}

static uint64_t note_history(struct heap_state *heap, uint64_t now_ns)
{
	if (now_ns >= heap->next_history_ns) {
		heap_sites_read(&heap->sites, heap->window->bpf, NULL);
		if (heap_sites_note_history(&heap->sites))
			heap->history_every_ns *= 2;
		heap->next_history_ns = (heap->next_history_ns ?: now_ns) + heap->history_every_ns;
	}
	return heap->next_history_ns;
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct heap_state *heap = self->state;
	const struct window *window = self->window;

	heap_sites_label(&heap->sites, window);
	if (heap->skipped || window->outage.since_ns)
		return NEVER_NS;
	if (!heap->throughout) {
		follow_outages(heap, window->traced, now_ns);
		return window->traced ? NEVER_NS : heap_bursts_step(&heap->bursts, now_ns);
	}
	heap->looked_ns = heap->looked_ns ?: window->opened_ns;
	if (heap->mappings_seen != window->stacks.spaces.target_events) {
		note_missed_programs(heap);
		attach_everywhere(heap);
	}
	heap->looked_ns = now_ns;
	return heap->mode == HEAP_MODE_LIVE ? note_history(heap, now_ns) : NEVER_NS;
}

static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	const struct heap_state *heap = self->state;

	return heap->bursts.probe_ns * (double)reading->counts.tallies[TALLY_HEAP_PROBES] +
	       reading_cost_ns(self, reading, COST_HEAP_STACKS);
}

static void set_rate(struct signal_instance *self, unsigned int halvings)
{
	const struct heap_settings *settings = self->settings;
	struct heap_state *heap = self->state;

	heap->bursts.overhead = settings->overhead / (1 << halvings);
}

static void stop(struct signal_instance *self)
{
	struct heap_state *heap = self->state;

	follow_outages(heap, false, monotonic_ns());
	heap_bursts_finish(&heap->bursts);
}

static bool saw_enough_requests(const struct burst_sums *bursts)
{
	return bursts->requests >= FEWEST_REQUESTS &&
	       effective_bursts(bursts, BY_REQUESTS) >= FEWEST_EFFECTIVE_BURSTS;
}

/* Bursts are scaled by requests where they saw enough, which holds through an outage too. */
static bool lacks_too_much(const struct heap_state *heap, const struct profile *profile)
{
	if (heap->throughout)
		return outage_exceeds(&heap->window->outage, MOST_UNCOUNTED_SHARE, profile);
	return outage_exceeds(&heap->outage, MOST_UNSAMPLED_SHARE, profile) &&
	       !saw_enough_requests(&heap->sites.bursts);
}

/* Of the CPU time that the target would have used without probes. */
static double unprobed_share(struct heap_state *heap, const struct reading *reading)
{
	const struct heap_bursts *bursts = &heap->bursts;
	double newcomer_ns = heap->throughout || !heap->sites.bursts.bursts
				     ? (double)NEVER_NS
				     : bursts->blind_ns / heap->sites.bursts.bursts;

	if (heap->skipped || !(reading->profile->cpu.seconds > 0))
		return heap->skipped ? NAN : 0;
	if (heap->throughout && heap->mappings_seen != heap->window->stacks.spaces.target_events)
		note_missed_programs(heap);

	double missed_s = unprobed_s(&heap->unprobed, reading->threads, newcomer_ns);
	double probed_s = fmax(reading->profile->cpu.seconds - missed_s, 0);
	double probing_s =
		bursts->probe_ns * (double)reading->counts.tallies[TALLY_HEAP_PROBES] / NS_PER_S;

	return missed_s > 0 ? missed_s / (missed_s + fmax(probed_s - probing_s, probed_s / 10)) : 0;
}

static const char *say_unprobed(struct profile *profile)
{
	return profile_textf(profile,
			     "new processes used up to %.0f%% of the CPU time before they could be "
			     "probed; run one of them as the command",
			     ceil(100 * profile->heap.unprobed_cpu_share));
}

/* Returns why the totals are unknown, or NULL. */
static const char *choose_scaling(const struct heap_state *heap, struct profile *profile,
				  struct heap_scaling *scaling)
{
	const struct burst_sums *bursts = &heap->sites.bursts;
	double unprobed = profile->heap.unprobed_cpu_share;

	*scaling = (struct heap_scaling){ .kind = HEAP_UNSCALABLE };
	if (heap->skipped)
		return heap->skipped;
	if (lacks_too_much(heap, profile))
		return outage_cause(heap->throughout ? &heap->window->outage : &heap->outage);
	if (heap->probes.obstacle && !heap->probes.was_attached)
		return heap->probes.obstacle;
	if (!heap->throughout && bursts->bursts < FEWEST_BURSTS)
		return "the window was too short for enough bursts at the allowed overhead; try "
		       "--heap exact";
	if (unprobed > (heap->throughout ? MOST_UNCOUNTED_SHARE : MOST_UNSAMPLED_SHARE)) {
		scaling->kind = heap->throughout ? HEAP_AT_LEAST : HEAP_UNSCALABLE;
		return say_unprobed(profile);
	}
	if (!heap->probes.was_attached)
		return "no allocator was found in the target";
	if (heap->throughout) {
		scaling->kind = HEAP_AS_SEEN;
		return NULL;
	}

	struct scaling estimates = { bursts, BY_TIME, profile->window.seconds };

	if (saw_enough_requests(bursts))
		estimates =
			(struct scaling){ bursts, BY_REQUESTS, (double)profile->requests.count };
	else if (heap->bursts.pace_setting_hits > MOST_PACE_SETTING_SHARE * heap->bursts.hits)
		return "the target allocates so fast that probes set its pace, so only shares are "
		       "known; --heap exact counts";
	*scaling = (struct heap_scaling){ HEAP_ESTIMATED, estimates, unprobed };
	return NULL;
}

static void add_notes(struct heap_state *heap, struct profile *profile)
{
	outage_note(&heap->outage, "Allocations were not sampled", profile);
	if (heap->probes.runtime)
		profile_note(profile,
			     "The heap of %s is its own, and the heap profile does not see it: "
			     "only calls of malloc.",
			     heap->probes.runtime);
	if (heap->throughout && profile->heap.unprobed_cpu_share > 0)
		profile_note(profile, "Some processes or libraries came after the start, and were "
				      "probed late or never: their first allocations are missing.");
	if (heap->probes.lacks_library_rules)
		profile_note(profile,
			     "The target has too much of a standard library's code, so some "
			     "allocation sites are in it. Their stacks show the callers.");
	if (heap->probes.obstacle && heap->probes.was_attached)
		profile_note(profile, "The heap profile is incomplete: %s.", heap->probes.obstacle);
}

static void note_denials(const struct heap_state *heap, struct profile *profile)
{
	if (heap->mode == HEAP_MODE_OFF || heap->probes.allocator)
		return;
	if (heap->window->denials.mappings)
		profile_unavailable(profile, "heap.count", NO_MAPPINGS);
	else if (heap->window->denials.roots && profile->heap.count == UNKNOWN_COUNT)
		profile_note(profile, "An allocator in a container of another user's can be probed "
				      "only with CAP_SYS_PTRACE.");
}

static void read_heap(struct signal_instance *self, struct reading *reading)
{
	struct heap_state *heap = self->state;
	struct profile *profile = reading->profile;
	const struct perfbpf_bpf *bpf = heap->probes.bpf;
	struct heap_scaling scaling;

	profile->heap.unprobed_cpu_share = unprobed_share(heap, reading);

	const char *unknown = choose_scaling(heap, profile, &scaling);

	profile->heap.mode = heap->mode;
	profile->heap.allocator = profile_text(profile, heap->probes.allocator ?: "");
	heap_sites_read(&heap->sites, bpf, NULL);
	heap_sites_label(&heap->sites, self->window);
	heap_table_report(&heap->sites, bpf, &scaling, reading->threads, reading->names,
			  MIN(kernel_clock_ns(), bpf->bss->window.end_ns), profile);
	heap_processes_report(&(struct heap_coverage){ &heap->sites, &heap->unprobed, &scaling,
						       unknown, heap->throughout },
			      bpf, reading->threads, profile);
	if (unknown)
		profile_unavailable(profile, "heap.count", unknown);
	profile->heap.older_freed = UNKNOWN_COUNT;
	if (heap->mode == HEAP_MODE_LIVE)
		profile->heap.older_freed =
			programs_read_counts(bpf).tallies[TALLY_HEAP_OLDER_FREED];
	else
		profile_unavailable(profile, "heap.live_bytes", "only --heap live follows frees");
	add_notes(heap, profile);
	note_denials(heap, profile);
}

static void close_heap(struct signal_instance *self)
{
	struct heap_state *heap = self->state;

	heap_sites_free(&heap->sites);
	heap_bursts_free(&heap->bursts);
	unprobed_free(&heap->unprobed);
	heap_probes_free(&heap->probes);
}

const struct signal heap_signal = {
	.state_size = sizeof(struct heap_state),
	.open = open_heap,
	.configure = configure,
	.attach = attach,
	.step = step,
	.cost_ns = cost_ns,
	.set_rate = set_rate,
	.rate_names = { "heap", "heap sampling" },
	.stop = stop,
	.read = read_heap,
	.close = close_heap,
};
