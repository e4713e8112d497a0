/* Allocations per request, leaks, the forecast, and pauses. */
#pragma once

#include "profile/profile.h"

#define MIN_LEAK_RISE_BYTES (1 << 20) /* of RSS in the window, for a finding */

/* It needs only the heap, the window and the count of requests, so it also serves a census. */
void derive_heap(struct profile *profile);
void derive_forecast(struct profile *profile);
/* After both of those. */
void derive_fragmentation(struct profile *profile);
void note_pauses(struct profile *profile);

/* 0 if the limit is passed, -1 for never, and NAN if that cannot be told. */
double forecast_hours(double used_mb, double limit_mb, double trend_mb_per_hour);
/* The same for the target, which reaches no limit once it has exited. */
double hours_to_limit(const struct profile *profile, double trend_mb_per_hour);
