#pragma once

#include "profile/profile.h"

/* Compares the profile's figures with the second measurements in profile->evidence. */
void derive_checks(struct profile *profile);
