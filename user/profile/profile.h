/* Fills and frees a profile. */
#pragma once

#include "profile/model.h"

/* A profile starts as all zeroes. */
void profile_free(struct profile *profile);
/* The copy shares the texts, so it must be freed first. */
void profile_copy(const struct profile *profile, struct profile *copy);

#define AUTO_PROFILE __attribute__((cleanup(profile_free)))

/* A copy that lives as long as the profile, with invalid UTF-8 replaced. Equal texts share one. */
const char *profile_text(struct profile *profile, const char *text);
const char *profile_textf(struct profile *profile, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Adds a sentence for the reader; it takes what profile_textf() takes. */
#define profile_note(profile, ...)                                                                 \
	(*vec_push(&(profile)->notes) = profile_textf(profile, __VA_ARGS__))
/* Sets or replaces the reason why the value at the dotted `path` is null. */
void profile_unavailable(struct profile *profile, const char *path, const char *reason);
/* NULL if no reason is set for exactly that path. */
const char *profile_why_unavailable(const struct profile *profile, const char *path);
/* Adds to the count of one way to lose data. */
void profile_lost(struct profile *profile, const char *name, int64_t count);

/* NULL reads as "". */
bool text_is(const char *text, const char *expected);
/* As "worker-3" and "worker-12" are. */
bool names_are_alike(const char *a, const char *b);

/* "request" or "round trip". */
const char *unit_name(const struct profile *profile);
/* "unsure" if it could not be told, and "" in a profile from before health was judged. */
const char *health_name(const struct profile *profile, const struct verdict *verdict);
/* For one column: the health where that is the news, and else the kind. */
const char *verdict_word(const struct profile *profile, const struct verdict *verdict);
/* Also of a wait reason. */
const char *phase_name(int phase);
/* NAN for UNKNOWN_COUNT. */
double count_value(int64_t count);

/* The site whose live blocks have the most unused memory around them, or NULL. */
const struct heap_site *heap_site_with_most_holes(const struct heap *heap);

static inline bool stack_requests_equal(struct stack_request a, struct stack_request b)
{
	return a.endpoint == b.endpoint && a.slow == b.slow &&
	       a.slow_for_endpoint == b.slow_for_endpoint;
}

/* Adds member by member. */
void time_split_add(struct time_split *sum, const struct time_split *part);

/* Merges `bucket` into the one with the same from_ms, or inserts it in order. */
void histogram_add(struct response_histogram *histogram, const struct response_bucket *bucket);
/* Adds `part`, as if it had `scale` times its requests. */
void histogram_add_scaled(struct response_histogram *histogram,
			  const struct response_histogram *part, double scale);

/* The bucket from which on it has most nearly its slowest 1%; NAN if it is empty. */
double histogram_slow_from_ms(const struct response_histogram *histogram);

int64_t histogram_count(const struct response_histogram *histogram);
/* A percentile is the mean of the bucket that holds it. All NAN for an empty histogram. */
struct distribution histogram_distribution(const struct response_histogram *histogram);
