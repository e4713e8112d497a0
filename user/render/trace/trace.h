/* The timeline, as a trace that Perfetto opens. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

int write_trace(FILE *out, const struct profile *profile);
/* Why it will hold next to nothing, as a sentence; otherwise NULL. */
const char *trace_why_empty(const struct profile *profile);
