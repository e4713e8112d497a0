/* What the slowest requests do that the others do not. */
#pragma once

#include "analyze/narrow/cohort.h"

/* Fills part->narrowed.contrasts, and what it says of the others. */
void find_contrasts(const struct cohort *slow, struct profile *part);
