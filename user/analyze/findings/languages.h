/* Advice in the terms of the target's language. */
#pragma once

#include "profile/profile.h"

/* Rewords the findings whose usual advice is for C. */
void advise_in_language(struct profile *profile);
/* The settings that size such a pool, as " (pm.max_children)"; or "". */
const char *say_pool_settings(struct profile *profile);
