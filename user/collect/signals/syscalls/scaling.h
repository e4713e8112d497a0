/*
 * Scales the calls that bursts saw to the whole time of sampling. The hooks slow the target while
 * they are there, and a load can come and go between bursts, so time is a poor measure. A better
 * one is work that is counted exactly, both in the bursts and outside them.
 */
#pragma once

#include <stdbool.h>

/* One burst. Each figure is multiplied by the number of bursts that it stands for. */
struct burst_sample {
	double weight, seconds, work, calls;
};

/* Of one syscall and one measure of work, over all bursts. All zeroes is an empty one. */
struct call_sums {
	double bursts, weights;
	double seconds, work, calls;
	double seconds_seconds, work_work, calls_calls;
	double seconds_work, seconds_calls, work_calls;
};

struct sampled_time {
	double seconds, work; /* in all, bursts included */
	bool is_part_of_work; /* each of these calls counts as a unit of that work */
	bool is_poll;	      /* one of them brings as much work as has piled up */
	double hooks_share;   /* of a thread's time during a burst */
	double busy_share;    /* how much of the time a thread runs, and so is slowed by that */
};

struct call_estimate {
	double calls, error; /* the half-width of a 95% interval */
};

void call_sums_add(struct call_sums *sums, struct burst_sample burst);
/* The sums must have at least one burst. */
struct call_estimate estimate_calls(const struct call_sums *sums, const struct sampled_time *whole);
