/* When perfbpf placed and removed uprobes, and how long it held the target up. */
#include "collect/window/signal.h"

#define MOST_CHANGES 256
#define NOTEWORTHY_MS 5.0

struct own_stalls_state {
	uint64_t taken;
	VEC(struct probe_change_times) changes;
};

static uint64_t harm_ns(const struct probe_change_times *change)
{
	return change->held_ns > change->cpu_ns ? change->held_ns : change->cpu_ns;
}

static void keep(struct own_stalls_state *state, const struct probe_change_times *change)
{
	*vec_push(&state->changes) = *change;
	if (state->changes.len <= MOST_CHANGES)
		return;

	struct probe_change_times *mildest = state->changes.items;

	vec_for_each(each, &state->changes)
		if (harm_ns(each) < harm_ns(mildest))
			mildest = each;
	*mildest = state->changes.items[--state->changes.len];
}

/* One that has not ended is waited for until the ring is half full: its keeper may be dead. */
static void take_changes(struct signal_instance *self, uint64_t patience)
{
	struct own_stalls_state *state = self->state;
	const struct own_stalls *stalls = &self->window->bpf->bss->own_stalls;
	uint64_t begun = __atomic_load_n(&stalls->changes_begun, __ATOMIC_ACQUIRE);

	if (begun - state->taken > PROBE_CHANGES)
		state->taken = begun - PROBE_CHANGES;
	for (; state->taken < begun; state->taken++) {
		const struct probe_change_times *change =
			&stalls->changes[state->taken % PROBE_CHANGES];
		uint64_t to_ns = __atomic_load_n(&change->to_ns, __ATOMIC_ACQUIRE);

		if (!to_ns && begun - state->taken < patience)
			return;
		if (to_ns > self->window->opened_ns)
			keep(state, change);
	}
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	(void)now_ns;
	take_changes(self, PROBE_CHANGES / 2);
	return NEVER_NS;
}

COMPARISON(earliest_first, struct probe_change_times, ASCENDING(a->from_ns, b->from_ns))

static void read_own_stalls(struct signal_instance *self, struct reading *reading)
{
	struct own_stalls_state *state = self->state;
	const struct own_stalls *stalls = &self->window->bpf->bss->own_stalls;
	struct profile *profile = reading->profile;

	take_changes(self, 0);
	vec_sort(&state->changes, earliest_first);
	vec_for_each(change, &state->changes) {
		double at_s =
			((double)change->from_ns - (double)self->window->opened_ns) / NS_PER_S;

		if (at_s < profile->window.seconds)
			*vec_push(&profile->self_cost.probe_changes) = (struct probe_change){
				.at_s = at_s,
				.ms = (double)(change->to_ns - change->from_ns) / NS_PER_MS,
				.cpu_ms = (double)change->cpu_ns / NS_PER_MS,
				.held_ms = (double)change->held_ns / NS_PER_MS,
			};
	}
	profile->self_cost.stalls = (struct own_stall_totals){
		.count = (int64_t)stalls->count,
		.total_ms = (double)stalls->total_ns / NS_PER_MS,
		.max_ms = (double)stalls->longest_ns / NS_PER_MS,
	};
	if (profile->self_cost.stalls.max_ms >= NOTEWORTHY_MS)
		profile_note(profile,
			     "perfbpf itself held the target up for %.0f ms in all, %.0f ms at "
			     "once, which counts as waiting for a CPU. --heap off --pauses off "
			     "places no probes.",
			     profile->self_cost.stalls.total_ms, profile->self_cost.stalls.max_ms);
}

static void close_own_stalls(struct signal_instance *self)
{
	struct own_stalls_state *state = self->state;

	vec_free(&state->changes);
}

const struct signal own_stalls_signal = {
	.state_size = sizeof(struct own_stalls_state),
	.step = step,
	.read = read_own_stalls,
	.close = close_own_stalls,
};
