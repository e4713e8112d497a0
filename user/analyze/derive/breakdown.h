/* Which state takes most of the time of a target, a group or a process. */
#pragma once

#include "profile/profile.h"

#define WORTH_A_MENTION 0.1 /* share of the time */

/* What is being judged. */
struct subject {
	double window_s;
	const struct cpu_use *cpu;
	const struct time_split *time;
	int64_t switches;
	int64_t requests;
	double in_flight; /* of those that completed */
	/* Of `time`, what io_uring's polling threads spent spinning, and waiting to spin. */
	double polling_s, polling_runnable_s;
};

/* The time being judged, in milliseconds: the mean request's, or the sum of the threads'. */
struct breakdown {
	struct subject subject;
	double phase_ms[PHASES];
	bool per_request;
	double blocked_ms, total_ms;
	int longest_wait;
};

/* The threads' time in one phase; 0 in PHASE_RUNTIME, which only a request can be in. */
double time_in_phase_s(const struct time_split *time, int phase);

struct subject subject_of_target(const struct profile *profile);
/* Whether it has more than stray requests. */
bool subject_serves(const struct subject *subject);
bool subject_is_idle(const struct subject *subject);
bool subject_fills_its_cores(const struct subject *subject);
/* It uses up its quota, and is stopped for that. */
bool subject_exhausts_its_quota(const struct subject *subject);

struct breakdown breakdown_of_request(const struct subject *subject, const double phase_ms[PHASES]);
struct breakdown breakdown_of_threads(const struct subject *subject);
bool breakdown_is_wakeup_latency(const struct breakdown *breakdown);
enum verdict_kind breakdown_kind(const struct breakdown *breakdown);
/* The part of the time that goes to that state. */
double breakdown_ms(const struct breakdown *breakdown, enum verdict_kind kind);
