#include "collect/stacks/timed_log.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "util/bisect.h"
#include "util/key_table.h"
#include "util/random.h"
#include "util/units.h"

#define MOST_STALLS 256
#define SAME_STALL_NS ((int64_t)(20 * NS_PER_MS))
#define SHORTEST_SLICE_NS ((int64_t)(50 * NS_PER_MS))
#define MOST_SLICES 256
/* These stay as they are, since a stall is known only some time after it. */
#define NEWEST_ROWS (TIMED_LOG_ROWS / 4)
#define THINNED_ROWS (TIMED_LOG_ROWS / 2)
/* A row that reaches over an edge by less than both is taken to end there. */
#define OVERHANG_SHARE 0.1
#define OVERHANG_NS ((int64_t)(5 * NS_PER_MS))
#define CHANCES (1U << 30)

/* The edges of stretches are the multiples of a slice, and the ends of stalls. */
struct edges {
	int64_t slice_ns;
	VEC(int64_t) of_stalls; /* ascending */
};

static int64_t length_ns(const struct stall_time *stall)
{
	return stall->to_ns - stall->from_ns;
}

void stall_times_add(stall_time_list *stalls, struct stall_time stall)
{
	struct stall_time *shortest = stalls->items;

	vec_for_each(kept, stalls) {
		/* Each thread that it held up reports it. */
		if (kept->cause == stall.cause &&
		    llabs(kept->from_ns - stall.from_ns) + llabs(kept->to_ns - stall.to_ns) <
			    SAME_STALL_NS)
			return;
		if (length_ns(kept) < length_ns(shortest))
			shortest = kept;
	}
	if (stalls->len < MOST_STALLS)
		*vec_push(stalls) = stall;
	else if (shortest && length_ns(shortest) < length_ns(&stall))
		*shortest = stall;
}

COMPARISON(earliest_first, int64_t, ASCENDING(*a, *b))

static struct edges edges_of(const struct timed_log *log, int64_t slice_ns)
{
	struct edges edges = { .slice_ns = slice_ns };

	vec_for_each(stall, log->stalls) {
		*vec_push(&edges.of_stalls) = stall->from_ns;
		*vec_push(&edges.of_stalls) = stall->to_ns;
	}
	vec_sort(&edges.of_stalls, earliest_first);
	return edges;
}

/* Widens the row to the edges around it. */
static void snap(struct timed_row *row, const struct edges *edges)
{
	const int64_t *stalls = edges->of_stalls.items, slice_ns = edges->slice_ns;
	int64_t overhang_ns =
		MIN((int64_t)(OVERHANG_SHARE * (double)(row->to_ns - row->from_ns)), OVERHANG_NS);
	int64_t from_ns = row->from_ns + overhang_ns;
	int64_t to_ns = MAX(row->to_ns - overhang_ns, from_ns + 1);
	size_t before = bisect(i, edges->of_stalls.len, stalls[i] <= from_ns);
	size_t after = bisect(i, edges->of_stalls.len, stalls[i] < to_ns);

	row->from_ns = MAX(from_ns / slice_ns * slice_ns, before ? stalls[before - 1] : 0);
	row->to_ns = MIN((to_ns + slice_ns - 1) / slice_ns * slice_ns,
			 after < edges->of_stalls.len ? stalls[after] : INT64_MAX);
}

COMPARISON(by_time_and_stack, struct timed_row,
	   ASCENDING(a->from_ns, b->from_ns)	?:
	   ASCENDING(a->to_ns, b->to_ns)	?:
	   ASCENDING(a->source, b->source)	?:
						   ASCENDING(a->node, b->node))

/* Of the first `count` rows. Returns how many are left, which are in order of time. */
static size_t merge(struct timed_log *log, size_t count, int64_t slice_ns)
{
	struct edges edges = edges_of(log, slice_ns);
	struct timed_row *rows = log->rows.items;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
		snap(&rows[i], &edges);
	vec_free(&edges.of_stalls);
	if (count)
		qsort(rows, count, sizeof(*rows), by_time_and_stack);
	for (size_t i = 0; i < count; i++) {
		if (kept && !by_time_and_stack(&rows[kept - 1], &rows[i]))
			rows[kept - 1].amount += rows[i].amount;
		else
			rows[kept++] = rows[i];
	}
	return kept;
}

/* How many rows begin together with the first. */
static size_t stretch_len(const struct timed_row *rows, size_t count)
{
	return bisect(i, count, rows[i].from_ns == rows->from_ns);
}

static size_t rows_left(const struct timed_row *rows, size_t count, size_t most_of_each)
{
	size_t left = 0;

	for (size_t at = 0, len; at < count; at += len) {
		len = stretch_len(rows + at, count - at);
		left += MIN(len, most_of_each);
	}
	return left;
}

COMPARISON(heaviest_first, struct timed_row, DESCENDING(a->amount, b->amount))

/*
 * Keeps the heavy rows, and draws from the light ones in proportion to their amounts. The sum
 * stays, and so does each stack's expected amount. Returns how many it has written to `out`.
 */
static size_t sample(struct timed_row *rows, size_t count, size_t most, struct timed_row *out)
{
	double light = 0;
	size_t kept = 0;

	qsort(rows, count, sizeof(*rows), heaviest_first);
	for (size_t i = 0; i < count; i++)
		light += rows[i].amount;
	for (; kept < count &&
	       (count <= most ||
		(kept + 1 < most && rows[kept].amount * (double)(most - kept) >= light));
	     kept++) {
		light -= rows[kept].amount;
		out[kept] = rows[kept];
	}
	if (kept == count)
		return kept;

	double step = light / (double)(most - kept);
	double due = step * (double)random_below(CHANCES) / CHANCES;

	for (size_t i = kept; i < count && kept < most; i++) {
		due -= rows[i].amount;
		if (due >= 0)
			continue;
		due += step;
		out[kept] = rows[i];
		out[kept++].amount = step;
	}
	return kept;
}

static size_t thin(struct timed_row *rows, size_t count)
{
	size_t most_of_each = bisect(n, count, rows_left(rows, count, n + 1) <= THINNED_ROWS);
	size_t kept = 0;

	for (size_t at = 0, len; at < count; at += len) {
		len = stretch_len(rows + at, count - at);
		kept += sample(rows + at, len, MAX(most_of_each, 1), rows + kept);
	}
	return kept;
}

static void make_room(struct timed_log *log)
{
	struct timed_row *rows = log->rows.items;
	size_t older = log->rows.len - NEWEST_ROWS;
	int64_t slice_ns = SHORTEST_SLICE_NS;

	for (size_t i = 0; i < older; i++)
		while (rows[i].to_ns / slice_ns > MOST_SLICES)
			slice_ns *= 2;

	size_t kept = thin(rows, merge(log, older, slice_ns));

	memmove(rows + kept, rows + older, NEWEST_ROWS * sizeof(*rows));
	log->rows.len = kept + NEWEST_ROWS;
}

void timed_log_add(struct timed_log *log, struct timed_row row)
{
	if (row.to_ns < 0 || !(row.amount > 0))
		return;
	if (log->rows.len == TIMED_LOG_ROWS)
		make_room(log);
	row.from_ns = MAX(row.from_ns, 0);
	*vec_push(&log->rows) = row;
}

/* From here on its node and its source are indexes into the profile, and its amount is seconds. */
static bool name_row(struct timed_row *row, timed_row_namer *name, void *context, int64_t end_ns)
{
	struct timed_stack named;

	if (!name(context, row, &named) || named.stack == NO_INDEX || !(named.seconds > 0))
		return false;
	*row = (struct timed_row){ MAX(MIN(row->from_ns, end_ns - (int64_t)NS_PER_MS), 0),
				   MIN(row->to_ns, end_ns), (uint32_t)named.stack,
				   named.wait == NO_WAIT ? NO_INDEX : (uint32_t)named.wait,
				   named.seconds };
	return true;
}

COMPARISON(oldest_first, struct timed_stack,
	   ASCENDING(a->from_s, b->from_s) ?: DESCENDING(a->seconds, b->seconds))

void timed_log_report(struct timed_log *log, timed_row_namer *name, void *context,
		      struct profile *profile)
{
	int64_t end_ns = llround(profile->window.seconds * NS_PER_S);

	vec_keep(each, &log->rows, name_row(each, name, context, end_ns));
	log->rows.len = merge(log, log->rows.len, SHORTEST_SLICE_NS);
	vec_for_each(row, &log->rows)
		*vec_push(&profile->timed_stacks) = (struct timed_stack){
			.from_s = (double)row->from_ns / NS_PER_S,
			.to_s = fmin((double)row->to_ns / NS_PER_S, profile->window.seconds),
			.stack = row->node,
			.wait = row->source == NO_INDEX ? NO_WAIT : (int64_t)row->source,
			.seconds = row->amount,
		};
	vec_sort(&profile->timed_stacks, oldest_first);
	vec_free(&log->rows);
}
