/*
 * The target's memory over time, in bounded space. Frequent estimates give the shape, and rare
 * exact measurements the level: what they correct is spread between them, so that it makes no step.
 */
#pragma once

#include "profile/profile.h"

struct memory_estimate {
	double at_s;
	int64_t bytes;
	int64_t file_bytes;
	bool is_exact;
};

struct memory_series {
	VEC(struct memory_estimate) estimates;
	VEC(struct memory_estimate) corrections;
	struct memory_estimate highest;
};

/* True if every other estimate had to go, so that the next ones should come half as often. */
bool memory_series_add(struct memory_series *series, struct memory_estimate estimate);
/* At `at_s`, the truth was `bytes` above the estimate. */
void memory_series_correct(struct memory_series *series, double at_s, int64_t bytes);
/* Fills the samples, the RSS and the peak. There must be an estimate. */
void memory_series_report(const struct memory_series *series, struct memory *memory);
void memory_series_free(struct memory_series *series);
