/* What a fix would gain. */
#pragma once

#include "profile/profile.h"

/* Fills the finding's gain, in figures and in words, for a fix that removes `share` of the whole.
 */
void finding_estimate_gain(struct profile *profile, struct finding *finding, double share);
