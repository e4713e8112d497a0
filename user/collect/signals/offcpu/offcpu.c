/* Waits: what they are for, who ends them, and who has the CPU while a thread is ready to run. */
#include "collect/signals/offcpu/holders.h"
#include "collect/signals/offcpu/preemptors.h"
#include "collect/signals/offcpu/request_paths.h"
#include "collect/signals/offcpu/times.h"
#include "collect/window/signal.h"
#include "util/alloc.h"
#include "util/clock.h"

#define LOOKS_SHARE 0.002 /* of a core */

struct offcpu {
	struct wait_samples samples;
	struct held_locks locks;
	struct parked_tasks parked;
	struct wait_times times;
	struct allowance looks;
};

static void take_snapshot(void *context, const struct stack_record *record)
{
	struct signal_instance *self = context;
	struct offcpu *offcpu = self->state;
	enum snapshot_kind kind = record->subject.kind;

	if (kind == SNAPSHOT_WAIT || kind == SNAPSHOT_SLEEPER || kind == SNAPSHOT_WAKE)
		wait_times_take(&offcpu->times, record,
				wait_samples_add(&offcpu->samples, &self->window->stacks, record));
}

static void configure(struct signal_instance *self)
{
	struct perfbpf_bpf *bpf = self->window->bpf;
	struct offcpu *offcpu = self->state;

	offcpu->looks = CPU_ALLOWANCE(LOOKS_SHARE, 0);
	parked_tasks_init(&offcpu->parked, self->window);
	wait_times_init(&offcpu->times, self->window);
	offcpu->samples.marks = &self->window->marks;
	offcpu->samples.sites = bpf->maps.wait_sites;
	offcpu->locks.spaces = &self->window->stacks.spaces;
	bpf->rodata->settings.explain_waits = true;
	bpf_map__set_max_entries(bpf->maps.causes, CAUSES);
	bpf_map__set_max_entries(bpf->maps.cause_indexes, 2 * CAUSES);
	bpf_map__set_max_entries(bpf->maps.lock_queues, LOCK_QUEUES);
	window_listen(self->window, take_snapshot, self);
}

static void settle(struct signal_instance *self, enum pass pass)
{
	struct offcpu *offcpu = self->state;

	if (pass == PASS_CLOSE)
		wait_times_look(&offcpu->times);
	held_locks_begin_pass(&offcpu->locks);
}

static void take_thread(struct signal_instance *self, const struct thread_report *report,
			enum pass pass)
{
	struct offcpu *offcpu = self->state;

	if (pass == PASS_PEEK || pass == PASS_CLOSE)
		held_locks_take(&offcpu->locks, report);
}

/* Not only at the end: a deadlocked target may be killed before that. */
static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct offcpu *offcpu = self->state;

	uint64_t due_ns = self->window->target.scope == SCOPE_SYSTEM
				  ? NEVER_NS
				  : parked_tasks_step(&offcpu->parked, self->window, now_ns);

	wait_samples_label(&offcpu->samples, self->window);
	wait_times_step(&offcpu->times, now_ns);
	if (offcpu->locks.looked || allowance_wait_ns(&offcpu->looks, now_ns))
		return due_ns;

	uint64_t began_ns = thread_cpu_ns();

	held_locks_look(&offcpu->locks);
	allowance_spend_cpu(&offcpu->looks, began_ns);
	return due_ns;
}

static void stop(struct signal_instance *self)
{
	struct offcpu *offcpu = self->state;

	held_locks_look(&offcpu->locks);
}

static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	return reading_cost_ns(self, reading, COST_WAIT_STACKS);
}

static void set_rate(struct signal_instance *self, unsigned int halvings)
{
	self->window->bpf->bss->cause_control.wake_halvings = halvings;
}

static void read_waits(struct signal_instance *self, struct reading *reading)
{
	const struct perfbpf_bpf *bpf = self->window->bpf;
	struct offcpu *offcpu = self->state;
	AUTO_FREE struct wait_indexes *indexes = xcalloc(1, sizeof(*indexes));

	wait_samples_label(&offcpu->samples, self->window);
	parked_tasks_label(&offcpu->parked, self->window);
	preemptors_report(bpf, reading->profile);
	wait_table_report(bpf, &offcpu->samples, &offcpu->parked, reading->threads, reading->names,
			  indexes, reading->profile);
	wait_times_look(&offcpu->times);
	wait_times_report(&offcpu->times, indexes, reading->names, reading->profile);
	parked_tasks_report_times(&offcpu->parked, reading->profile);
	holders_report(&offcpu->samples, &offcpu->locks, indexes, reading->names, reading->profile);
	deadlocks_report(&offcpu->locks, indexes, reading->profile);
	request_paths_report(bpf, indexes, &reading->endpoint_waits, reading->profile);
	reading->wait_of_cause = xcalloc(CAUSES, sizeof(*reading->wait_of_cause));
	for (size_t cause = 0; cause < CAUSES; cause++)
		reading->wait_of_cause[cause] = indexes->of_cause[cause];
}

static void close_waits(struct signal_instance *self)
{
	struct offcpu *offcpu = self->state;

	vec_free(&offcpu->samples.rows);
	parked_tasks_free(&offcpu->parked);
	wait_times_free(&offcpu->times);
	held_locks_free(&offcpu->locks);
}

const struct signal offcpu_signal = {
	.state_size = sizeof(struct offcpu),
	.configure = configure,
	.step = step,
	.take_thread = take_thread,
	.settle = settle,
	.cost_ns = cost_ns,
	.set_rate = set_rate,
	.rate_names = { "wait_stacks", "the sampling of waits' stacks" },
	.stop = stop,
	.read = read_waits,
	.close = close_waits,
};
