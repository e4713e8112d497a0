#pragma once

#include "profile/profile.h"

/* When a request costs more CPU than it takes time (D > R), notes who computed beside it. */
void note_work_beside_requests(struct profile *profile);
