#include "collect/signals/timeline/timeline.h"

#include "collect/target/groups.h"

#define MAX_ROWS 256
#define SLIVER_S 0.09

static void extend(struct timeline_row *row, const struct interval *later,
		   const struct response_histogram *histogram)
{
	row->interval.seconds += later->seconds;
	row->interval.cpu.seconds += later->cpu.seconds;
	row->interval.cpu.cores = later->cpu.cores;
	time_split_add(&row->interval.time, &later->time);
	vec_for_each(bucket, &histogram->buckets)
		histogram_add(&row->histogram, bucket);
}

static void merge_pairs(struct timeline *timeline)
{
	struct timeline_row *rows = timeline->rows.items;
	double seconds = 0;

	timeline->rows.len /= 2;
	for (size_t i = 0; i < timeline->rows.len; i++) {
		rows[i] = rows[2 * i];
		extend(&rows[i], &rows[2 * i + 1].interval, &rows[2 * i + 1].histogram);
		vec_free(&rows[2 * i + 1].histogram.buckets);
		seconds += rows[i].interval.seconds;
	}
	timeline->least_s = 0.9 * seconds / (double)timeline->rows.len;
}

void timeline_add(struct timeline *timeline, const struct profile *interval)
{
	const struct interval later = { .seconds = interval->window.seconds,
					.cpu = interval->cpu,
					.time = interval->time };
	size_t rows = timeline->rows.len;

	const struct interval *last = rows ? &timeline->rows.items[rows - 1].interval : NULL;

	/* The sliver between the last reading and the window's end gets no row of its own. */
	if (!rows || (last->seconds >= timeline->least_s && later.seconds >= SLIVER_S)) {
		if (rows == MAX_ROWS)
			merge_pairs(timeline);
		*vec_push(&timeline->rows) = (struct timeline_row){ 0 };
	}
	extend(&timeline->rows.items[timeline->rows.len - 1], &later,
	       &interval->requests.histogram);
}

void timeline_report(const struct timeline *timeline, struct profile *profile)
{
	double start_s = 0;

	vec_for_each(row, &timeline->rows) {
		struct interval *interval = vec_push(&profile->intervals);

		*interval = row->interval;
		interval->start_s = start_s;
		interval->requests = requests_of_histogram(&row->histogram);
		start_s += interval->seconds;
	}
}

void timeline_free(struct timeline *timeline)
{
	vec_for_each(row, &timeline->rows)
		vec_free(&row->histogram.buckets);
	vec_free(&timeline->rows);
}
