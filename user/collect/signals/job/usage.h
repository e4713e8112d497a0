/* A job's use of the CPUs over time, by program, in memory that does not grow with either. */
#pragma once

#include "profile/profile.h"

#define USAGE_SLOTS 256	   /* when the job outgrows them, each becomes twice as long */
#define USAGE_PROGRAMS 256 /* the last stands for all others */

struct program_usage {
	char *name;
	int64_t count;
	double cpu_s[USAGE_SLOTS];
};

struct usage {
	double slot_s;
	double runnable_s[USAGE_SLOTS];
	VEC(struct program_usage) programs;
};

/* Counts one more process that ran it. The result is valid until the next call. */
struct program_usage *usage_count(struct usage *usage, const char *program);
/* Spreads the two evenly over a stretch of time. */
void usage_add(struct usage *usage, struct program_usage *program, double from_s, double to_s,
	       double cpu_s, double runnable_s);
/* Fills job.programs, and job.slots up to job.seconds. */
void usage_report(const struct usage *usage, struct profile *profile);
void usage_free(struct usage *usage);
