/* The intervals that a profile keeps. However long the window, their number stays bounded. */
#include "collect/target/groups.h"
#include "collect/window/signal.h"

#define MAX_ROWS 256
#define SLIVER_S 0.09

struct timeline_row {
	struct interval interval;
	struct response_histogram histogram;
};

struct timeline {
	VEC(struct timeline_row) rows;
	double least_s; /* a shorter row takes in the next interval too */
};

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

static void add_interval(struct signal_instance *self, struct reading *reading)
{
	struct timeline *timeline = self->state;
	const struct profile *interval = reading->profile;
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

static void read_timeline(struct signal_instance *self, struct reading *reading)
{
	const struct timeline *timeline = self->state;
	double start_s = 0;

	vec_for_each(row, &timeline->rows) {
		struct interval *interval = vec_push(&reading->profile->intervals);

		*interval = row->interval;
		interval->start_s = start_s;
		interval->requests = requests_of_histogram(&row->histogram);
		start_s += interval->seconds;
	}
}

static void close_timeline(struct signal_instance *self)
{
	struct timeline *timeline = self->state;

	vec_for_each(row, &timeline->rows)
		vec_free(&row->histogram.buckets);
	vec_free(&timeline->rows);
}

const struct signal timeline_signal = {
	.state_size = sizeof(struct timeline),
	.read_interval = add_interval,
	.read = read_timeline,
	.close = close_timeline,
};
