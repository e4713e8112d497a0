/* What to change, ranked by what it costs. */
#pragma once

#include "profile/profile.h"
#include "profile/results/diagnosis.h"

/* Replaces profile.findings, of an analyzed or a loaded profile; any part may be missing. */
void derive_findings(struct profile *profile);

/* The faults whose signal was not measured. Free it with vec_free(); its texts are static. */
unchecked_list list_unchecked(const struct profile *profile);
