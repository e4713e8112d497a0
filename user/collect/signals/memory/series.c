#include "collect/signals/memory/series.h"

#include <sys/param.h>

#define SAMPLE_LIMIT 256

bool memory_series_add(struct memory_series *series, struct memory_estimate estimate)
{
	bool full = series->estimates.len == SAMPLE_LIMIT;

	if (full) {
		series->estimates.len /= 2;
		for (size_t i = 0; i < series->estimates.len; i++)
			series->estimates.items[i] = series->estimates.items[2 * i];
	}
	*vec_push(&series->estimates) = estimate;
	if (estimate.bytes > series->highest.bytes)
		series->highest = estimate;
	return full;
}

void memory_series_correct(struct memory_series *series, double at_s, int64_t bytes)
{
	*vec_push(&series->corrections) = (struct memory_estimate){ .at_s = at_s, .bytes = bytes };
}

static int64_t correction_at(const struct memory_series *series, double at_s)
{
	const struct memory_estimate *before = NULL;

	vec_for_each(after, &series->corrections) {
		if (after->at_s <= at_s) {
			before = after;
			continue;
		}
		if (!before)
			return after->bytes;

		double part = (at_s - before->at_s) / (after->at_s - before->at_s);

		return before->bytes + (int64_t)(part * (double)(after->bytes - before->bytes));
	}
	return before ? before->bytes : 0;
}

static int64_t corrected(const struct memory_series *series, const struct memory_estimate *estimate)
{
	int64_t bytes = estimate->bytes + correction_at(series, estimate->at_s);

	return estimate->is_exact || bytes <= 0 ? estimate->bytes : bytes;
}

void memory_series_report(const struct memory_series *series, struct memory *memory)
{
	memory->peak_bytes = corrected(series, &series->highest);
	vec_for_each(estimate, &series->estimates) {
		memory->rss_bytes = corrected(series, estimate);
		memory->peak_bytes = MAX(memory->peak_bytes, memory->rss_bytes);
		*vec_push(&memory->samples) =
			(struct memory_sample){ estimate->at_s, memory->rss_bytes,
						MIN(estimate->file_bytes, memory->rss_bytes) };
	}
}

void memory_series_free(struct memory_series *series)
{
	vec_free(&series->estimates);
	vec_free(&series->corrections);
}
