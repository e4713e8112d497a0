/* The sentence of a verdict that says where the CPU time goes. */
#pragma once

#include "profile/profile.h"

/* " The top function, with 40% of the CPU time, is parse (json.c:12)."; "" without samples. */
const char *say_top_function(struct profile *profile);
