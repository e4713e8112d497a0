#include "collect/signals/offcpu/samples.h"

#include <string.h>

#include "binary/symbolize/variables.h"
#include "collect/signals/offcpu/sleeper.h"
#include "util/alloc.h"

#define MAX_SAMPLES 100000

void wait_samples_add(struct wait_samples *samples, struct stack_store *store,
		      const struct stack_record *record)
{
	const struct snapshot_subject *subject = &record->subject;
	AUTO_FREE struct stack_record *completed =
		subject->kind == SNAPSHOT_SLEEPER ? sleeper_complete(record) : NULL;
	struct wait_sample sample = {
		*subject, stack_store_add(store, completed ?: record), "", { 0 }
	};

	if (sample.node == NO_INDEX || samples->rows.len >= MAX_SAMPLES) {
		samples->dropped++;
		return;
	}
	memcpy(sample.name, record->name, NAME_SIZE);
	if (subject->address &&
	    !variable_locate(
		    &spaces_process(&store->spaces, (pid_t)(subject->process_id >> 32))->code,
		    subject->address, &sample.lock))
		sample.lock.module = NULL;
	*vec_push(&samples->rows) = sample;
}

static uint32_t group_of(const struct wait_sample *sample)
{
	return 2U * sample->subject.cause + (sample->subject.kind == SNAPSHOT_WAKE);
}

static int by_group_then_weight(const void *left, const void *right)
{
	const struct wait_sample *a = left, *b = right;

	return ASCENDING(group_of(a), group_of(b))
		       ?: ASCENDING(a->subject.weight, b->subject.weight);
}

void wait_samples_sort(struct wait_samples *samples)
{
	vec_sort(&samples->rows, by_group_then_weight);
}

static size_t first_from(const struct wait_samples *samples, uint32_t group)
{
	size_t low = 0;

	for (size_t high = samples->rows.len; low < high;) {
		size_t middle = low + (high - low) / 2;

		if (group_of(&samples->rows.items[middle]) < group)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct wait_sample_run wait_samples_of(const struct wait_samples *samples, uint32_t cause,
				       bool wakes)
{
	size_t first = first_from(samples, 2 * cause + wakes),
	       end = first_from(samples, 2 * cause + wakes + 1);

	return (struct wait_sample_run){ first < end ? samples->rows.items + first : NULL,
					 end - first };
}
