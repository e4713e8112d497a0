/* Counts syscalls: throughout, or in short bursts when the hooks would cost too much. */
#include <string.h>
#include <sys/param.h>

#include "collect/kernel/clock.h"
#include "collect/signals/syscalls/samples.h"
#include "collect/window/signal.h"
#include "profile/syscall_bursts.h"
#include "util/alloc.h"
#include "util/clock.h"

#define BURST_NS (SYSCALL_BURST_MS * NS_PER_MS)
#define PERIOD_NS (BURST_NS * SYSCALL_BURST_WEIGHT)
/* Attaching holds up the target for a moment, and it then catches up. */
#define SETTLING_NS (500 * NS_PER_US)
#define LONGEST_RATE_CHECK_NS (50 * NS_PER_MS)
/* For the whole machine, two for each call: about 0.3% of one core. */
#define AFFORDABLE_HOOKS_PER_S 50000
#define FLURRY_S 0.25 /* so that one short flurry of calls does not end exact counting */
#define MOST_UNCOUNTED_SHARE 0.01 /* of the window */

struct syscalls {
	struct perfbpf_bpf *bpf;
	enum syscalls_mode mode; /* SYSCALLS_AUTO stays so for as long as it is exact */
	struct keeper keeper;
	struct outage outage;
	uint64_t next_step_ns;
	__u64 unfinished_ns[SYSCALL_SLOTS]; /* of the waits that the window's end cut */

	struct allowance hooks;
	int64_t hooks_paid;
	uint64_t check_every_ns;

	struct bursts bursts;
	uint64_t period_ns;	 /* for the bursts after the one that is planned */
	uint64_t full_period_ns; /* that --max-overhead doubles */
	int64_t missed_bursts;
	struct syscall_samples samples;
};

static void configure(struct signal_instance *self)
{
	struct syscalls *state = self->state;
	struct perfbpf_bpf *bpf = state->bpf = self->window->bpf;

	state->mode = *(const enum syscalls_mode *)self->settings;
	state->next_step_ns = state->mode == SYSCALLS_AUTO ? 0 : NEVER_NS;
	state->hooks = (struct allowance){ .per_s = AFFORDABLE_HOOKS_PER_S,
					   .credit = AFFORDABLE_HOOKS_PER_S * FLURRY_S,
					   .saves = true };
	state->bursts.length_ns = BURST_NS;
	state->period_ns = state->full_period_ns = PERIOD_NS;
	bpf->rodata->time_syscalls = state->mode != SYSCALLS_OFF;
	bpf_program__set_autoload(bpf->progs.on_syscall_enter, state->mode != SYSCALLS_OFF);
	bpf_program__set_autoload(bpf->progs.on_syscall_exit, state->mode != SYSCALLS_OFF);
}

static void detach_hooks(struct syscalls *state)
{
	state->bpf->bss->syscall_burst.end_ns = 0;
	outage_end(&state->outage, monotonic_ns());
	keeper_release(&state->keeper);
}

/* The kernel side ends the burst on time, however late perfbpf comes to detach the hooks. */
static int attach_hooks(struct syscalls *state, __u32 weight, __u64 length_ns)
{
	struct perfbpf_bpf *bpf = state->bpf;
	volatile struct syscall_burst *burst = &bpf->bss->syscall_burst;
	bool is_burst = length_ns != NEVER_NS;

	call_times_add_syscalls(&state->samples.call_times, false);

	int result = is_burst ? keeper_lease(&state->keeper, bpf, KEEPER_STANDING_NS)
			      : keeper_lease_standing(&state->keeper, bpf);

	result = result
			 ?: keeper_attach_tracepoints(&state->keeper, bpf->progs.on_syscall_exit,
						      bpf->progs.on_syscall_enter);
	if (result) {
		keeper_release(&state->keeper);
		return result;
	}
	call_times_add_syscalls(&state->samples.call_times, true);
	burst->weight = weight;
	burst->start_ns = kernel_clock_ns() + (is_burst ? SETTLING_NS : 0);
	burst->end_ns = is_burst ? burst->start_ns + length_ns : NEVER_NS;
	return 0;
}

static bool is_exact(const struct syscalls *state)
{
	return state->mode == SYSCALLS_AUTO || state->mode == SYSCALLS_EXACT;
}

static void plan_burst(struct syscalls *state, uint64_t from_ns)
{
	state->next_step_ns = bursts_plan(&state->bursts, from_ns, state->period_ns);
}

static void begin_sampling(struct syscalls *state)
{
	detach_hooks(state);
	state->mode = SYSCALLS_SAMPLED;
	syscall_samples_begin(&state->samples, state->bpf);
	plan_burst(state, monotonic_ns());
}

/* Only the window's end, at `now_ns` by the kernel's clock, cuts a burst short. */
static void end_burst(struct syscalls *state, uint64_t now_ns)
{
	const struct syscall_burst burst = state->bpf->bss->syscall_burst;

	detach_hooks(state);
	if (now_ns > burst.start_ns)
		syscall_samples_add(&state->samples, state->bpf,
				    MIN(now_ns, burst.end_ns) - burst.start_ns);
}

static int start(struct signal_instance *self, struct error *err)
{
	struct syscalls *state = self->state;
	int result = is_exact(state) ? attach_hooks(state, 1, NEVER_NS) : 0;

	if (state->mode == SYSCALLS_SAMPLED)
		begin_sampling(state);
	if (result)
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"cannot attach to the syscall tracepoints: %s. Run with --syscalls off.",
			strerror(-result));
	return 0;
}

static void check_rate(struct syscalls *state, uint64_t now_ns)
{
	int64_t hooks = programs_read_counts(state->bpf).tallies[TALLY_SYSCALL_HOOKS];

	allowance_spend(&state->hooks, (double)(hooks - state->hooks_paid));
	state->hooks_paid = hooks;
	state->check_every_ns = backoff_ns(state->check_every_ns, BURST_NS, LONGEST_RATE_CHECK_NS);
	state->next_step_ns = now_ns + state->check_every_ns;
	if (allowance_wait_ns(&state->hooks, now_ns))
		begin_sampling(state);
}

static void restore_exact_counting(struct syscalls *state)
{
	outage_begin(&state->outage, keeper_loss(&state->keeper));
	if (!state->outage.since_ns)
		return;
	keeper_release(&state->keeper);
	if (keeper_is_free(&state->keeper) && !attach_hooks(state, 1, NEVER_NS))
		outage_end(&state->outage, monotonic_ns());
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct syscalls *state = self->state;

	if (is_exact(state))
		restore_exact_counting(state);
	if (now_ns < state->next_step_ns)
		return state->next_step_ns;
	if (state->mode == SYSCALLS_AUTO) {
		check_rate(state, now_ns);
	} else if (state->keeper.leased) {
		end_burst(state, kernel_clock_ns());
		plan_burst(state, state->bursts.period_end_ns);
	} else if (!keeper_is_free(&state->keeper)) {
		state->next_step_ns = now_ns + NS_PER_MS;
	} else if (!attach_hooks(state, state->bursts.period_ns / BURST_NS, BURST_NS)) {
		state->next_step_ns = monotonic_ns() + SETTLING_NS + BURST_NS;
	} else {
		state->missed_bursts++;
		plan_burst(state, state->bursts.period_end_ns);
	}
	return state->next_step_ns;
}

static void take_thread(struct signal_instance *self, const struct thread_report *report,
			enum pass pass)
{
	struct syscalls *state = self->state;

	if ((pass == PASS_CLOSE || report->left_target) &&
	    report->unfinished_call_slot < SYSCALL_SLOTS)
		state->unfinished_ns[report->unfinished_call_slot] += report->unfinished_call_ns;
}

static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	const struct syscalls *state = self->state;

	return syscall_hooks_ns(&state->samples) / 2 *
	       (double)reading->counts.tallies[TALLY_TARGET_SYSCALL_HOOKS];
}

/* Counts that were once sampled stay so. */
static void set_rate(struct signal_instance *self, unsigned int halvings)
{
	struct syscalls *state = self->state;

	bool begins = halvings && is_exact(state);

	if (begins)
		state->full_period_ns = BURST_NS;
	state->period_ns = MAX(PERIOD_NS, state->full_period_ns << halvings);
	if (begins)
		begin_sampling(state);
}

static void stop(struct signal_instance *self)
{
	struct syscalls *state = self->state;
	uint64_t now_ns = monotonic_ns(), covered_ns = state->bursts.period_end_ns;

	if (is_exact(state))
		outage_begin(&state->outage, keeper_loss(&state->keeper));
	/* Late bursts are made up for one after another, unless the window ends first. */
	if (state->mode == SYSCALLS_SAMPLED && now_ns > covered_ns + KEEPER_STANDING_NS)
		outage_begin(&state->outage, (struct lease_loss){ covered_ns, false });
	if (state->mode == SYSCALLS_SAMPLED && state->keeper.leased)
		end_burst(state, state->bpf->bss->window.end_ns);
	else
		detach_hooks(state);
}

static void read_syscalls(struct signal_instance *self, struct reading *reading)
{
	const struct syscalls *state = self->state;
	struct profile *profile = reading->profile;
	bool cut_short = outage_exceeds(&state->outage, MOST_UNCOUNTED_SHARE, profile);

	outage_note(&state->outage, "Syscalls were not counted", profile);
	if (cut_short)
		profile_unavailable(profile, "syscalls", outage_cause(&state->outage));
	profile->syscalls_mode = cut_short	   ? SYSCALLS_OFF
				 : is_exact(state) ? SYSCALLS_EXACT
						   : state->mode;
	if (profile->syscalls_mode == SYSCALLS_OFF)
		return;
	profile_lost(profile, "syscall_bursts", state->missed_bursts);

	AUTO_FREE struct syscall_slots *slots = xcalloc(1, sizeof(*slots));

	for (__u32 slot = 0; slot < SYSCALL_SLOTS; slot++) {
		slots->counts[slot] = syscall_slot_read(state->bpf, slot);
		slots->counts[slot].ns += state->unfinished_ns[slot];
	}
	if (state->mode == SYSCALLS_SAMPLED)
		syscall_samples_scale(&state->samples, state->bpf, reading->threads, slots);
	/* The only call that a command is in when the window opens is perfbpf's own, at the gate.
	 */
	syscall_table_report(slots, state->mode == SYSCALLS_EXACT && self->window->target.program,
			     profile);
}

static void close_syscalls(struct signal_instance *self)
{
	struct syscalls *state = self->state;

	keeper_close(&state->keeper);
}

const struct signal syscalls_signal = {
	.state_size = sizeof(struct syscalls),
	.configure = configure,
	.start = start,
	.step = step,
	.take_thread = take_thread,
	.cost_ns = cost_ns,
	.set_rate = set_rate,
	.rate_names = { "syscalls", "syscall counting" },
	.stop = stop,
	.read = read_syscalls,
	.close = close_syscalls,
};
