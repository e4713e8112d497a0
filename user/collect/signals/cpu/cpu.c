/* CPU samples: how often each thread was found in each stack. */
#include <math.h>
#include <sys/param.h>

#include "collect/signals/cpu/timers.h"
#include "collect/window/signal.h"

#define MAX_STORED 2000000
#define MAX_REPORTED 250000 /* so that the profile can be loaded again */
#define TYPICAL_SNAPSHOT_BYTES 16384
#define LARGEST_RING_BYTES (32U << 20)
#define RING_HOLDS_S 0.1
/* Samples of more cores add little to a profile, and each must be unwound. */
#define MOST_SAMPLED_CORES 8
#define REVIEW_EVERY_NS (100 * NS_PER_MS)

struct sample_key {
	uint64_t process_id;
	uint32_t tid, stack;
	uint32_t has_gil, label;
};

/* It waits for its request to end. */
struct unlabelled {
	struct sample_key key;
	uint32_t mark, weight;
};

/* The ids are the listed ones. */
struct row_key {
	int64_t pid, tid, endpoint;
	uint32_t stack;
	uint8_t has_gil, slow, slow_for_endpoint, unused;
};

struct cpu_samples {
	struct cpu_timers timers;
	struct key_table keys;
	VEC(int64_t) counts; /* by index in `keys` */
	VEC(struct unlabelled) unlabelled;
	struct timed_log times; /* its amounts are counts */
	int64_t count, dropped;
	unsigned int paced_halvings, crowd_halvings, most_crowd_halvings;
	double reviewed_ticks;
	uint64_t reviewed_ns;
};

static int open_cpu(struct signal_instance *self, struct error *err)
{
	const struct cpu_settings *settings = self->settings;
	struct cpu_samples *samples = self->state;

	samples->keys = KEY_TABLE(struct sample_key, MAX_STORED);
	samples->times.stalls = &self->window->stacks.stalls;
	return cpu_timers_choose(&samples->timers, settings->event, err);
}

static void take_snapshot(void *context, const struct stack_record *record)
{
	if (record->subject.kind != SNAPSHOT_CPU)
		return;

	struct signal_instance *self = context;
	struct cpu_samples *samples = self->state;
	uint32_t node = stack_store_add(&self->window->stacks, record);
	const struct vm_stack *walked = vm_stack_of(record);
	uint32_t weight = (uint32_t)record->subject.weight;

	samples->count += weight;
	if (node == NO_INDEX) {
		samples->dropped += weight;
		return;
	}
	sample_log_add(&self->window->samples, record, node);

	int64_t at_ns = (int64_t)(record->time_ns - self->window->bpf->bss->window.start_ns);

	if (!samples->timers.event)
		timed_log_add(&samples->times, (struct timed_row){ at_ns, at_ns, node, 0, weight });
	*vec_push(&samples->unlabelled) = (struct unlabelled){
		{ record->subject.process_id, record->subject.tid, node,
		  walked && walked->holds_interpreter_lock, LABEL_PENDING },
		record->subject.mark,
		weight,
	};
}

static void count_labelled(struct cpu_samples *samples, const struct window *window)
{
	size_t kept = 0;

	vec_for_each(sample, &samples->unlabelled) {
		sample->key.label = window_label(window, sample->mark);
		if (sample->key.label == LABEL_PENDING) {
			samples->unlabelled.items[kept++] = *sample;
			continue;
		}
		uint32_t index = key_table_add(&samples->keys, &sample->key);

		if (index == samples->counts.len)
			vec_push(&samples->counts);
		*(index == NO_INDEX ? &samples->dropped : &samples->counts.items[index]) +=
			sample->weight;
	}
	samples->unlabelled.len = kept;
}

static void configure(struct signal_instance *self)
{
	const struct cpu_settings *settings = self->settings;
	const struct cpu_samples *samples = self->state;
	struct perfbpf_bpf *bpf = self->window->bpf;
	double wanted_bytes = RING_HOLDS_S *
			      MIN(bpf->rodata->settings.cpu_count, 4 * MOST_SAMPLED_CORES) *
			      settings->sample_hz * TYPICAL_SNAPSHOT_BYTES;
	__u32 bytes = bpf_map__max_entries(bpf->maps.snapshots);

	while (bytes < wanted_bytes && bytes < LARGEST_RING_BYTES)
		bytes *= 2;
	bpf_map__set_max_entries(bpf->maps.snapshots, bytes);
	cpu_timers_configure(&samples->timers, bpf);
	window_listen(self->window, take_snapshot, self);
}

static int attach(struct signal_instance *self, struct error *err)
{
	const struct cpu_settings *settings = self->settings;
	struct cpu_samples *samples = self->state;

	return cpu_timers_start(&samples->timers, self->window->bpf, settings->sample_hz, err);
}

static void set_rate(struct signal_instance *self, unsigned int halvings)
{
	struct cpu_samples *samples = self->state;

	samples->paced_halvings = halvings;
	cpu_timers_set_rate(&samples->timers, self->window->bpf,
			    halvings + samples->crowd_halvings);
}

static void fit_rate_to_cores(struct signal_instance *self, double ticks, uint64_t now_ns)
{
	const struct cpu_settings *settings = self->settings;
	struct cpu_samples *samples = self->state;
	uint64_t elapsed_ns = now_ns - (samples->reviewed_ns ?: self->window->opened_ns);

	if (elapsed_ns < REVIEW_EVERY_NS << samples->paced_halvings)
		return;

	double cores = (ticks - samples->reviewed_ticks) / settings->sample_hz * NS_PER_S /
		       (double)elapsed_ns;

	samples->crowd_halvings =
		halvings_to_fit(fmin(cores, self->window->bpf->rodata->settings.cpu_count),
				MOST_SAMPLED_CORES, samples->crowd_halvings);
	samples->most_crowd_halvings = MAX(samples->most_crowd_halvings, samples->crowd_halvings);
	samples->reviewed_ticks = ticks;
	samples->reviewed_ns = now_ns;
	set_rate(self, samples->paced_halvings);
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	const struct cpu_settings *settings = self->settings;
	struct cpu_samples *samples = self->state;
	struct window *window = self->window;
	double ticks = samples->timers.event
			       ? (double)window->bpf->bss->sampler_control.stackless_samples
			       : (double)samples->count;

	count_labelled(samples, window);
	fit_rate_to_cores(self, ticks, now_ns);
	window->busy_cores =
		ticks / settings->sample_hz * NS_PER_S / (double)(now_ns - window->opened_ns);
	return NEVER_NS;
}

static double cost_ns(struct signal_instance *self, const struct reading *reading)
{
	const struct cpu_samples *samples = self->state;

	return reading_cost_ns(self, reading, COST_CPU_STACKS) +
	       samples->timers.interrupt_ns * (double)reading->counts.costs[COST_CPU_STACKS].runs;
}

static void stop(struct signal_instance *self)
{
	struct cpu_samples *samples = self->state;

	cpu_timers_stop(&samples->timers);
}

struct naming {
	struct stack_names *names;
	double sample_s;
};

static bool name_row(void *context, const struct timed_row *row, struct timed_stack *named)
{
	const struct naming *naming = context;

	*named = (struct timed_stack){ .stack = stack_names_index(naming->names, row->node),
				       .wait = NO_WAIT,
				       .seconds = row->amount * naming->sample_s };
	return true;
}

/* As in every view, the samples share out the CPU time that the scheduler's hooks saw. */
static void report_times(struct cpu_samples *samples, const struct reading *reading)
{
	struct naming naming = { reading->names,
				 reading->profile->cpu.seconds /
					 vec_sum(row, &samples->times.rows, row->amount) };

	timed_log_report(&samples->times, name_row, &naming, reading->profile);
}

static void read_samples(struct signal_instance *self, struct reading *reading)
{
	const struct cpu_settings *settings = self->settings;
	struct cpu_samples *samples = self->state;
	struct profile *profile = reading->profile;
	struct key_table rows = KEY_TABLE(struct row_key, MAX_REPORTED);

	count_labelled(samples, self->window);
	int64_t dropped = samples->dropped;

	for (size_t i = 0; i < samples->counts.len; i++) {
		const struct sample_key *sample = key_table_at(&samples->keys, i);
		struct listed_ids ids =
			thread_table_listed_ids(reading->threads, sample->process_id, sample->tid);
		struct stack_request request = marks_describe(&self->window->marks, sample->label);
		const struct row_key key = { ids.pid,
					     ids.tid,
					     request.endpoint,
					     stack_names_index(reading->names, sample->stack),
					     sample->has_gil,
					     request.slow,
					     request.slow_for_endpoint,
					     0 };
		uint32_t row = key.stack == NO_INDEX ? NO_INDEX : key_table_add(&rows, &key);

		if (row == profile->cpu_profile.samples.len)
			*vec_push(&profile->cpu_profile.samples) =
				(struct cpu_sample){ ids.pid, ids.tid,	   key.stack,
						     0,	      key.has_gil, request };
		if (row == NO_INDEX)
			dropped += samples->counts.items[i];
		else
			profile->cpu_profile.samples.items[row].count += samples->counts.items[i];
	}
	report_times(samples, reading);
	profile->evidence.sample_hz = settings->sample_hz;
	profile->cpu_profile.event = profile_text(profile, settings->event ?: "");
	if (samples->most_crowd_halvings)
		profile_note(profile,
			     "While more than %d cores were busy, a CPU sample stood for up to %d.",
			     MOST_SAMPLED_CORES, 1 << samples->most_crowd_halvings);
	profile_lost(profile, "stacks", dropped);
	key_table_free(&rows);
}

static void close_cpu(struct signal_instance *self)
{
	struct cpu_samples *samples = self->state;

	cpu_timers_stop(&samples->timers);
	sample_log_free(&self->window->samples);
	key_table_free(&samples->keys);
	vec_free(&samples->counts);
	vec_free(&samples->unlabelled);
	vec_free(&samples->times.rows);
}

const struct signal cpu_signal = {
	.state_size = sizeof(struct cpu_samples),
	.open = open_cpu,
	.configure = configure,
	.attach = attach,
	.step = step,
	.cost_ns = cost_ns,
	.set_rate = set_rate,
	.rate_names = { "cpu_stacks", "CPU sampling" },
	.stop = stop,
	.read = read_samples,
	.close = close_cpu,
};
