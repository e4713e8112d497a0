/* Counts by key. All zeroes is an empty one. */
#pragma once

#include <stdint.h>

#include "util/vec.h"

struct tally_entry {
	size_t key;
	int64_t count;
	int64_t part; /* of the count, with a meaning of the caller's */
};

struct tally {
	VEC(struct tally_entry) entries;
	size_t merged; /* their number after the last merge */
};

void tally_add(struct tally *tally, struct tally_entry entry);
/* Leaves the `max` largest entries, largest first. */
void tally_keep_top(struct tally *tally, size_t max);

struct named_sum {
	const char *name;
	double sum;
};
typedef VEC(struct named_sum) named_sums;

/* Merges the entries of each name, and sorts the result, largest first. */
void named_sums_rank(named_sums *sums);
