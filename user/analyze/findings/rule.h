/*
 * For those who write rules. A rule is a function that adds findings, and a row in rules.h.
 *
 * Every cost is a share of one whole: the mean request's response time, or, where the target
 * serves no requests, its threads' time outside idleness. It is the part that the cause takes.
 * A profile can be old or hostile: a text can be NULL, a figure NAN, a count UNKNOWN_COUNT.
 */
#pragma once

#include "profile/profile.h"
#include "util/prefix.h"

#define MIN_COST 0.05 /* a finding that costs less is dropped */

/* Whether the whole is a request's time. */
bool cost_is_per_request(const struct profile *profile);
/* Each of these is between 0 and 1, and 0 where the profile cannot tell. */
double cost_of_phase(const struct profile *profile, int phase);
double cost_of_wait(const struct profile *profile, const struct wait *wait);
/* Of a share of the target's CPU time. */
double cost_of_cpu(const struct profile *profile, double cpu_share);

/*
 * The texts must live as long as the profile. The gain is later estimated from the cost, unless the
 * rule has worded one. The pointer holds until the next finding is added.
 */
struct finding *finding_add(struct profile *profile, const char *id, double cost, const char *text,
			    const char *advice);

void finding_place(struct finding *finding, const char *function, const char *file, int64_t line);
/* At a frame, a wait or an allocation site. It leaves the finding where it is if given NULL. */
#define finding_at(finding, place)                                                                 \
	({                                                                                         \
		__auto_type finding_ = (finding);                                                  \
		__auto_type place_ = (place);                                                      \
		if (place_)                                                                        \
			finding_place(finding_, place_->function, place_->file, place_->line);     \
	})
/* At the line of own code that has the most CPU samples. */
void finding_at_hottest(const struct profile *profile, struct finding *finding);

/* Some of the CPU samples. */
struct cpu_part {
	double share; /* of all samples */
	int64_t samples;
	const struct frame *hottest; /* the line of own code that has most of them, or NULL */
};

typedef bool sample_filter(const struct profile *profile, const struct cpu_sample *sample,
			   const void *context);

/* The samples that `filter` accepts; all, if it is NULL. */
struct cpu_part cpu_part_where(const struct profile *profile, sample_filter *filter,
			       const void *context);
/* The samples under a user function that matches one of the NULL-ended glob patterns. */
struct cpu_part cpu_part_under(const struct profile *profile, const char *const *patterns);

/* The samples inside any of the NULL-ended syscalls, or on their way in and out. */
struct cpu_part cpu_part_in_syscalls(const struct profile *profile, const char *const *names);
/* Whether it has at least that share, on enough samples to tell. */
bool cpu_part_reaches(const struct cpu_part *part, double share);

/* A flag for each of profile.frames: a user function that matches. The caller frees them. */
bool *mark_user_frames(const struct profile *profile, const char *const *patterns);
bool stack_has_marked(const struct stack *stack, const bool *marked);
/* Like cpu_part_where(), but the hottest line is one that calls a marked function. */
struct cpu_part cpu_part_calling(const struct profile *profile, sample_filter *filter,
				 const void *context, const bool *marked);

/* "12 times a request" or "1200 times a second". */
const char *say_how_often(struct profile *profile, double count);
/* The same for a count from profile.syscalls, which can be an estimate. */
const char *say_how_often_called(struct profile *profile, double calls);
