#include "collect/signals/gc/log.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "util/units.h"

#define KIND_LIMIT 32
#define SPAN_LIMIT 65536
#define STEPS_PER_DOUBLING 16

static void count_pause(struct response_histogram *histogram, uint64_t ns)
{
	double ms = (double)ns / NS_PER_MS, step = floor(log2(ms) * STEPS_PER_DOUBLING);
	struct response_bucket bucket = {
		.from_ms = exp2(step / STEPS_PER_DOUBLING),
		.to_ms = exp2((step + 1) / STEPS_PER_DOUBLING),
		.count = 1,
		.total_ms = ms,
		.max_ms = ms,
	};

	histogram_add(histogram, &bucket);
}

/* NULL if the markers tell no kind, or too many. */
static struct pause_tally *tally_of(struct pause_log *log, const struct pause_event *event)
{
	struct pause_tally fresh = { 0 };

	if (event->name[0])
		memcpy(fresh.name, event->name, sizeof(fresh.name) - 1);
	else if (event->number >= 0)
		snprintf(fresh.name, sizeof(fresh.name), "generation %d", event->number);
	else
		return NULL;
	vec_for_each(kind, &log->kinds)
		if (strcmp(kind->name, fresh.name) == 0)
			return kind;
	if (log->kinds.len == KIND_LIMIT)
		return NULL;
	return memcpy(vec_push(&log->kinds), &fresh, sizeof(fresh));
}

COMPARISON(longest_first, struct pause_span, DESCENDING(a->ns, b->ns))

COMPARISON(earliest_first, struct pause_span, ASCENDING(a->start_ns, b->start_ns))

COMPARISON(most_time_first, struct pause_kind, DESCENDING(a->total_ms, b->total_ms))

void pause_log_add(struct pause_log *log, const struct pause_event *event)
{
	struct pause_tally *kind = tally_of(log, event);

	count_pause(&log->all, event->ns);
	if (kind)
		count_pause(&kind->histogram, event->ns);
	if (log->spans.len == SPAN_LIMIT) {
		vec_sort(&log->spans, longest_first);
		log->spans.len /= 2;
		log->shortest_kept_ns = log->spans.items[log->spans.len - 1].ns;
	}
	if (event->ns >= log->shortest_kept_ns)
		*vec_push(&log->spans) =
			(struct pause_span){ event->start_ns, event->ns, event->pid };
}

static struct pause_kind summarize(const char *name, const struct response_histogram *histogram)
{
	struct distribution ms = histogram_distribution(histogram);
	struct pause_kind kind = {
		name, histogram_count(histogram), 0, ms.mean, ms.p50, ms.p95, ms.max,
	};

	vec_for_each(bucket, &histogram->buckets)
		kind.total_ms += bucket->total_ms;
	return kind;
}

void pause_log_report(struct pause_log *log, struct profile *profile)
{
	struct pause_summary *summary = &profile->pauses;
	struct pause_kind all = summarize(NULL, &log->all);

	summary->count = all.count;
	summary->total_ms = all.total_ms;
	summary->mean_ms = all.mean_ms;
	summary->p50_ms = all.p50_ms;
	summary->p95_ms = all.p95_ms;
	summary->max_ms = all.max_ms;
	vec_for_each(kind, &log->kinds)
		*vec_push(&summary->kinds) =
			summarize(profile_text(profile, kind->name), &kind->histogram);
	vec_sort(&summary->kinds, most_time_first);
	vec_sort(&log->spans, earliest_first);
}

double pause_log_overlap_ms(const struct pause_log *log, int64_t pid, uint64_t from_ns,
			    uint64_t to_ns)
{
	uint64_t overlap_ns = 0;

	/* Several threads can be in a pause at once; that time counts once. */
	vec_for_each(span, &log->spans) {
		uint64_t start_ns = MAX(span->start_ns, from_ns);
		uint64_t end_ns = MIN(span->start_ns + span->ns, to_ns);

		if (span->pid == pid && end_ns > start_ns) {
			overlap_ns += end_ns - start_ns;
			from_ns = end_ns;
		}
	}
	return (double)overlap_ns / NS_PER_MS;
}

void pause_log_free(struct pause_log *log)
{
	vec_for_each(kind, &log->kinds)
		vec_free(&kind->histogram.buckets);
	vec_free(&log->kinds);
	vec_free(&log->all.buckets);
	vec_free(&log->spans);
}
