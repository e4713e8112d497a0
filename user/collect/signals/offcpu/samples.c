#include "collect/signals/offcpu/samples.h"

#include <bpf/libbpf.h>
#include <string.h>

#include "binary/symbolize/variables.h"
#include "collect/signals/offcpu/sites.h"
#include "collect/stacks/sleeper.h"
#include "util/alloc.h"
#include "util/bisect.h"

#define MAX_SAMPLES 100000

uint32_t wait_samples_add(struct wait_samples *samples, struct stack_store *store,
			  const struct stack_record *record)
{
	const struct snapshot_subject *subject = &record->subject;
	struct vm_wait known = { 0 };
	AUTO_FREE struct stack_record *completed =
		subject->kind == SNAPSHOT_SLEEPER ? sleeper_complete(store, record, &known) : NULL;
	struct wait_sample sample = {
		*subject, stack_store_add(store, completed ?: record), LABEL_PENDING, "", { 0 }
	};

	if (subject->site && sample.node != NO_INDEX)
		wait_site_learn(bpf_map__fd(samples->sites), store, subject, sample.node, known);
	if (sample.node == NO_INDEX || samples->rows.len >= MAX_SAMPLES) {
		samples->dropped++;
		return sample.node;
	}
	memcpy(sample.name, record->name, NAME_SIZE);
	if (subject->address &&
	    !variable_locate(&spaces_process(&store->spaces, PID_OF(subject->process_id))->code,
			     subject->address, &sample.lock))
		sample.lock.module = NULL;
	*vec_push(&samples->rows) = sample;
	return sample.node;
}

void wait_samples_label(struct wait_samples *samples, const struct window *window)
{
	for (; samples->labelled < samples->rows.len; samples->labelled++) {
		struct wait_sample *sample = &samples->rows.items[samples->labelled];

		sample->label = window_label(window, sample->subject.mark);
		if (sample->label == LABEL_PENDING)
			return;
	}
}

static uint32_t group_of(const struct wait_sample *sample)
{
	return 2U * sample->subject.cause + (sample->subject.kind == SNAPSHOT_WAKE);
}

COMPARISON(by_group_then_weight, struct wait_sample,
	   ASCENDING(group_of(a), group_of(b)) ?: ASCENDING(a->subject.weight, b->subject.weight))

void wait_samples_sort(struct wait_samples *samples)
{
	vec_sort(&samples->rows, by_group_then_weight);
}

struct wait_sample_run wait_samples_of(const struct wait_samples *samples, uint32_t cause,
				       bool wakes)
{
	const struct wait_sample *rows = samples->rows.items;
	uint32_t group = 2 * cause + wakes;
	size_t first = bisect(i, samples->rows.len, group_of(&rows[i]) < group);
	size_t end = bisect(i, samples->rows.len, group_of(&rows[i]) <= group);

	return (struct wait_sample_run){ first < end ? rows + first : NULL, end - first };
}
