#pragma once

#include "profile/profile.h"

/* Fills profile->verdict. Needs U, X, N and the capacity. */
void derive_verdict(struct profile *profile);
