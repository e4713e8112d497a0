/* Questions about the requests that were open at the end of the window. */
#pragma once

#include <math.h>

#include "profile/profile.h"

/* Requests and replies that were under way together are this far apart at most. */
#define TOGETHER_S 0.25

/* Accepted or not. */
struct open_requests backlog_unread(const struct backlog *backlog);
/* Those of all four states. */
struct open_requests backlog_open(const struct backlog *backlog);
struct open_requests open_requests_sum(struct open_requests a, struct open_requests b);
/* What they add to N. */
double backlog_in_flight(const struct backlog *backlog, double window_s);
#define EMPTY_BACKLOG ((struct backlog){ .quiet_s = NAN, .upstream_quiet_s = NAN, .usual_s = NAN })
/* A weighted mean, so that one slow request of one process is not usual for all. */
void usual_add(double *usual_s, double *weight, double part_s, double part_weight);
void backlog_add(struct backlog *sum, const struct backlog *part);
