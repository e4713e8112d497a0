#include "analyze/narrow/stacks.h"

#include <math.h>

#include "profile/endpoints.h"
#include "profile/fields.h"
#include "profile/waits.h"
#include "util/units.h"

void narrow_samples(const struct cohort *cohort, struct profile *part)
{
	vec_keep(each, &part->cpu_profile.samples, cohort_has_stack(cohort, &each->request));
	profile_clear(part, cpu_profile.functions);
	vec_for_each(process, &part->processes) {
		vec_free(&process->functions);
		vec_for_each(thread, &process->threads)
			vec_free(&thread->functions);
	}
}

static int64_t scaled_count(int64_t count, double share)
{
	return count == UNKNOWN_COUNT ? count : llround((double)count * share);
}

/* A wait that no stack of these requests shows keeps those of no request: an event loop's poll. */
static void narrow_wait(const struct cohort *cohort, struct wait *wait, double seconds)
{
	bool has_own = vec_find(each, &wait->stacks, cohort_has_stack(cohort, &each->request));
	double share = wait->seconds > 0 ? fmin(seconds / wait->seconds, 1) : 0;

	vec_keep(each, &wait->stacks, ({
			 const struct endpoint *endpoint =
				 endpoint_at(cohort->whole, each->request.endpoint);

			 has_own ? cohort_has_stack(cohort, &each->request)
				 : !endpoint || !endpoint_has_requests(endpoint) ||
					   cohort_has_endpoint(cohort, endpoint);
		 }));
	double kept_s = vec_sum(each, &wait->stacks, each->seconds);

	wait->count = wait->count > 0 && seconds > 0 ? (scaled_count(wait->count, share) ?: 1)
						     : wait->count;
	vec_for_each(stack, &wait->stacks) {
		stack->count = scaled_count(wait->count, kept_s > 0 ? stack->seconds / kept_s : 0);
		stack->seconds *= kept_s > 0 ? seconds / kept_s : 0;
	}
	wait->seconds = seconds;
	wait->idle = false;
}

struct ranked {
	double seconds;
	size_t index;
};

COMPARISON(longest_first, struct ranked,
	   DESCENDING(a->seconds, b->seconds) ?: ASCENDING(a->index, b->index))

static void renumber(int64_t *index, const int64_t *places)
{
	if (*index != NO_WAIT)
		*index = places[*index];
}

static void renumber_parts(wait_part_list *parts, const int64_t *places)
{
	vec_for_each(part, parts)
		renumber(&part->wait, places);
}

static void renumber_all(struct profile *part, const int64_t *places)
{
	renumber_parts(&part->requests.waits, places);
	vec_for_each(slow, &part->requests.slowest)
		renumber_parts(&slow->waits, places);
	vec_for_each(endpoint, &part->requests.endpoints)
		renumber_parts(&endpoint->waits, places);
	vec_for_each(wait, &part->waits) {
		renumber(&wait->behind.wait, places);
		renumber(&wait->root, places);
	}
}

void narrow_waits(const struct cohort *cohort, struct profile *part)
{
	size_t count = part->waits.len;
	AUTO_FREE struct ranked *ranks = xcalloc(count + 1, sizeof(*ranks));
	AUTO_FREE int64_t *places = xcalloc(count + 1, sizeof(*places));
	__typeof__(part->waits) old = part->waits;

	vec_for_each(each, &part->requests.waits)
		if (wait_at(part, each->wait))
			ranks[each->wait].seconds += fmax(each->served_ms, 0) / MS_PER_S;
	for (size_t i = 0; i < count; i++)
		ranks[i].index = i;
	qsort(ranks, count, sizeof(*ranks), longest_first);
	part->waits = (__typeof__(old)){ 0 };
	for (size_t i = 0; i < count; i++) {
		struct wait *wait = &old.items[ranks[i].index];

		places[ranks[i].index] = ranks[i].seconds > 0 ? (int64_t)i : NO_WAIT;
		if (ranks[i].seconds > 0) {
			narrow_wait(cohort, wait, ranks[i].seconds);
			*vec_push(&part->waits) = *wait;
		} else {
			vec_free(&wait->wakers);
			vec_free(&wait->holders);
			vec_free(&wait->stacks);
		}
	}
	vec_free(&old);
	renumber_all(part, places);
}

static void narrow_amount(int64_t *amount, int64_t *error, double share, double share_error)
{
	if (*amount != UNKNOWN_COUNT && *error != UNKNOWN_COUNT)
		*error = llround(hypot(share * (double)*error, share_error * (double)*amount));
	*amount = scaled_count(*amount, share);
}

static double variance_of(const struct heap_site *site)
{
	return vec_sum(each, &site->stacks, pow(fmax(each->share_error, 0), 2));
}

/* Returns whether any of it is left. */
static bool narrow_site(const struct cohort *cohort, struct heap_site *site)
{
	int64_t *const sizes[] = { &site->live_bytes, &site->peak_bytes, &site->holes_bytes };
	double of_all = variance_of(site);

	vec_keep(each, &site->stacks, cohort_has_stack(cohort, &each->request));
	double share = fmin(vec_sum(each, &site->stacks, fmax(each->share, 0)), 1);
	double of_bytes = fmin(vec_sum(each, &site->stacks, fmax(each->bytes_share, 0)), 1);
	double own = variance_of(site);
	double error = sqrt(pow(1 - share, 2) * own + pow(share, 2) * fmax(of_all - own, 0));

	narrow_amount(&site->count, &site->count_error, share, error);
	narrow_amount(&site->bytes, &site->bytes_error, of_bytes,
		      share > 0 && share < 1
			      ? error * of_bytes * (1 - of_bytes) / (share * (1 - share))
			      : 0);
	site->live_count = scaled_count(site->live_count, share);
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++)
		*sizes[i] = scaled_count(*sizes[i], of_bytes);
	site->count_share *= share;
	site->bytes_share *= of_bytes;
	vec_for_each(bytes, &site->live_bytes_over_time)
		*bytes = scaled_count(*bytes, of_bytes);
	vec_for_each(stack, &site->stacks) {
		stack->share /= share;
		stack->share_error /= share;
		stack->bytes_share = of_bytes > 0 ? stack->bytes_share / of_bytes : stack->share;
	}
	vec_free(&site->size_classes);
	if (share > 0)
		return true;
	vec_free(&site->stacks);
	vec_free(&site->live_bytes_over_time);
	return false;
}

COMPARISON(most_bytes_first, struct heap_site, DESCENDING(a->bytes_share, b->bytes_share))

/* Returns what is left of their calls and of their bytes, as shares. */
static void narrow_sites(const struct cohort *cohort, heap_site_list *sites, double *of_count,
			 double *of_bytes)
{
	vec_keep(each, sites, narrow_site(cohort, each));
	*of_count = fmin(vec_sum(each, sites, fmax(each->count_share, 0)), 1);
	*of_bytes = fmin(vec_sum(each, sites, fmax(each->bytes_share, 0)), 1);
	vec_for_each(site, sites) {
		site->count_share /= *of_count ?: 1;
		site->bytes_share /= *of_bytes ?: 1;
	}
	vec_sort(sites, most_bytes_first);
}

void narrow_heap(const struct cohort *cohort, struct profile *part)
{
	struct heap *heap = &part->heap;
	double of_count, of_bytes;

	narrow_sites(cohort, &heap->mmaps, &of_count, &of_bytes);
	narrow_sites(cohort, &heap->sites, &of_count, &of_bytes);
	narrow_amount(&heap->count, &heap->count_error, of_count, 0);
	narrow_amount(&heap->bytes, &heap->bytes_error, of_bytes, 0);
	heap->observed = scaled_count(heap->observed, of_count);
	if (heap->count_error != UNKNOWN_COUNT && heap->bytes_error != UNKNOWN_COUNT) {
		heap->count_error = llround(
			fmax((double)heap->count_error,
			     sqrt(vec_sum(each, &heap->sites,
					  pow(fmax(count_value(each->count_error), 0), 2)))));
		heap->bytes_error = llround(
			fmax((double)heap->bytes_error,
			     sqrt(vec_sum(each, &heap->sites,
					  pow(fmax(count_value(each->bytes_error), 0), 2)))));
	}
	if (heap->live_count != UNKNOWN_COUNT) {
		heap->live_count = llround(
			vec_sum(each, &heap->sites, fmax(count_value(each->live_count), 0)));
		heap->live_bytes = llround(
			vec_sum(each, &heap->sites, fmax(count_value(each->live_bytes), 0)));
	}
	vec_free(&heap->size_classes);
}
