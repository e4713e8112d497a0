/* Which threads have the requests that wait, and the words for a hang or the doubt of one. */
#pragma once

#include "analyze/verdict/health.h"

/* Fills profile->hang, and adds the stall that the window's end cut. */
void derive_hang(struct profile *profile, const struct diagnosis *diagnosis);
/* For a hang, or an unknown health. */
struct verdict verdict_of_hang(struct profile *profile, const struct diagnosis *diagnosis);
