#include "collect/signals/offcpu/samples.h"

#include <string.h>
#include <sys/uio.h>

#include "binary/symbolize/variables.h"
#include "util/alloc.h"
#include "util/bisect.h"

#define MAX_SAMPLES 100000
#define PAGES_WITHOUT_TOP 4

/* A copy of a SNAPSHOT_SLEEPER record, with its pages read from the process. */
static struct stack_record *complete_sleeper(const struct stack_record *record)
{
	size_t used = record->top ? (record->top - record->base) / STACK_PAGE_BYTES + 1
				  : PAGES_WITHOUT_TOP;
	size_t pages = used < STACK_PAGES ? used : STACK_PAGES;
	struct stack_record *copy = xcalloc(1, sizeof(*copy) + pages * STACK_PAGE_BYTES);
	struct iovec to = { copy + 1, pages * STACK_PAGE_BYTES };
	struct iovec from = { (void *)record->base, to.iov_len };
	ssize_t bytes = process_vm_readv((pid_t)record->subject.tid, &to, 1, &from, 1, 0);

	*copy = *record;
	copy->page_count = bytes > 0 ? bytes / STACK_PAGE_BYTES : 0;
	copy->cut = !record->top || copy->page_count < used;
	for (size_t i = 0; i < pages; i++)
		copy->pages[i] = i;
	return copy;
}

void wait_samples_add(struct wait_samples *samples, struct stack_store *store,
		      const struct stack_record *record)
{
	const struct snapshot_subject *subject = &record->subject;
	AUTO_FREE struct stack_record *completed =
		subject->kind == SNAPSHOT_SLEEPER ? complete_sleeper(record) : NULL;
	struct wait_sample sample = {
		*subject, stack_store_add(store, completed ?: record), "", { 0 }
	};

	if (sample.node == NO_INDEX || samples->rows.len >= MAX_SAMPLES) {
		samples->dropped++;
		return;
	}
	memcpy(sample.name, record->name, NAME_SIZE);
	if (subject->address &&
	    !variable_locate(&spaces_process(&store->spaces, PID_OF(subject->process_id))->code,
			     subject->address, &sample.lock))
		sample.lock.module = NULL;
	*vec_push(&samples->rows) = sample;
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
