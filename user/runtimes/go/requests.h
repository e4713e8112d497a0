/* Requests that wait inside Go's runtime, where the scheduler's hooks see only idle threads. */
#pragma once

#include "profile/profile.h"

/* Gives that time to the waits in which their goroutines were found. */
void go_correct_requests(struct profile *profile);
