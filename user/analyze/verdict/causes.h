/* The verdict's words on the causes of the wait. The texts belong to the profile. */
#pragma once

#include "profile/profile.h"

/* "91% of the wait is for the disk: fdatasync on /x, called from f (a.c:1)." */
const char *say_cause_of_wait(struct profile *profile, const struct wait *wait, double share);
/* Whether nearly all that ran ahead of its threads was more of them. */
bool preempts_itself(const struct profile *profile);
/* " (gcc 60%, ld 30%)", of the preemptors outside the target; or "". */
const char *say_preemptors(struct profile *profile);
/* A sentence, after a space, if the slowest requests have a cause of their own; or "". */
const char *say_tail(struct profile *profile);

/* Whether much of the time goes to one call that an endpoint makes over and over. */
bool repeats_calls(const struct profile *profile);

/* A sentence on that, or on an endpoint that takes far more than its share; or "". */
const char *say_endpoint(struct profile *profile);
