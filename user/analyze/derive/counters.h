#pragma once

#include "profile/profile.h"

/* The rates of the target's counters and of each process's. It needs the requests' figures. */
void derive_counters(struct profile *profile);
