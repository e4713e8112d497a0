/* The faults that a profile cannot show, because their signal was not measured. */
#pragma once

#include "profile/results/diagnosis.h"

/* Free it with vec_free(). Its texts are static. */
unchecked_list list_unchecked(const struct profile *profile);
