#pragma once

#include "profile/profile.h"

/* Fills requests.path, and each wait's ms_per_request and response_without_ms. */
void derive_paths(struct profile *profile);
