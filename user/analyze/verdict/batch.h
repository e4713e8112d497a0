#pragma once

#include "profile/profile.h"

/*
 * A batch job is judged by the chain that set its length, and not by the sum of its threads. This
 * comes after the verdict and the findings on those, and leaves any other target's as they are.
 */
void judge_batch(struct profile *profile);
