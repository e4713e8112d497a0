/* What a thread was doing, in a few words. */
#pragma once

#include "profile/profile.h"
#include "render/text/figure.h"

struct figure label_of_stall(const struct profile *profile, const struct stall *stall);
struct figure label_of_place(const struct profile *profile, const struct thread_place *place);
