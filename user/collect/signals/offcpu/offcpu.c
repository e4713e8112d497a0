/* Waits: what they are for, who ends them, and who has the CPU while a thread is ready to run. */
#include "collect/signals/offcpu/preemptors.h"
#include "collect/signals/offcpu/request_paths.h"
#include "collect/window/signal.h"
#include "util/alloc.h"

#define SNAPSHOT_NS 10000.0

static void take_snapshot(void *context, const struct stack_record *record)
{
	struct signal_instance *self = context;
	enum snapshot_kind kind = record->subject.kind;

	if (kind == SNAPSHOT_WAIT || kind == SNAPSHOT_SLEEPER || kind == SNAPSHOT_WAKE)
		wait_samples_add(self->state, &self->window->stacks, record);
}

static void configure(struct signal_instance *self)
{
	struct perfbpf_bpf *bpf = self->window->bpf;

	bpf->rodata->settings.explain_waits = true;
	bpf_map__set_max_entries(bpf->maps.causes, CAUSES);
	bpf_map__set_max_entries(bpf->maps.cause_indexes, 2 * CAUSES);
	window_listen(self->window, take_snapshot, self);
}

static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	(void)self;
	return SNAPSHOT_NS * (double)reading->counts.tallies[TALLY_WAIT_SNAPSHOTS];
}

static void set_rate(struct signal_instance *self, unsigned int halvings)
{
	self->window->bpf->bss->cause_control.wake_halvings = halvings;
}

static void read_waits(struct signal_instance *self, struct reading *reading)
{
	const struct perfbpf_bpf *bpf = self->window->bpf;
	AUTO_FREE struct wait_indexes *indexes = xcalloc(1, sizeof(*indexes));

	preemptors_report(bpf, reading->profile);
	wait_table_report(bpf, self->state, reading->threads, reading->names, indexes,
			  reading->profile);
	request_paths_report(bpf, indexes, reading->profile);
	reading->wait_of_cause = xcalloc(CAUSES, sizeof(*reading->wait_of_cause));
	for (size_t cause = 0; cause < CAUSES; cause++)
		reading->wait_of_cause[cause] = indexes->of_cause[cause];
}

static void close_waits(struct signal_instance *self)
{
	struct wait_samples *samples = self->state;

	vec_free(&samples->rows);
}

const struct signal offcpu_signal = {
	.state_size = sizeof(struct wait_samples),
	.configure = configure,
	.cost_ns = cost_ns,
	.set_rate = set_rate,
	.rate_names = { "wait_stacks", "the sampling of waits' stacks" },
	.read = read_waits,
	.close = close_waits,
};
