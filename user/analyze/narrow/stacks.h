/* Takes out of a copy of the profile the stacks that belong to other requests. */
#pragma once

#include "analyze/narrow/cohort.h"

void narrow_samples(const struct cohort *cohort, struct profile *part);

/* By part->requests.waits, which must be narrowed already. Every index of a wait is kept right. */
void narrow_waits(const struct cohort *cohort, struct profile *part);

void narrow_heap(const struct cohort *cohort, struct profile *part);
