/* What to say of a language's own ways to wait, and what to advise in its terms. */
#pragma once

#include "profile/profile.h"

/* Completes "it waits ...". NULL for a wait that is none of them. */
const char *construct_words(const struct wait *wait);
const char *construct_advice(const struct wait *wait);
/* Of the processes that do the work; LANGUAGE_NONE if they run no known runtime. */
enum language target_language(const struct profile *profile);
