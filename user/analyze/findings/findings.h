/* What to change, ranked by what it costs. */
#pragma once

#include "profile/profile.h"

/* Replaces profile.findings. The profile is an analyzed or a loaded one; any part may be missing.
 */
void derive_findings(struct profile *profile);
