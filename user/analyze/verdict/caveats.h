#pragma once

#include "profile/profile.h"

/* Says where round trips are not requests: in requests.caveats or, with none seen, in notes. */
void derive_caveats(struct profile *profile);
