/* What to change, ranked by what it costs. */
#pragma once

#include "profile/profile.h"

/* Replaces profile.findings, of an analyzed or a loaded profile; any part may be missing. */
void derive_findings(struct profile *profile);
