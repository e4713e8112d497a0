#include "profile/backlog.h"

#include <math.h>

/* A loaded profile can hold any counts. */
static int64_t add_counts(int64_t a, int64_t b)
{
	return (int64_t)fmin(fmax((double)a, 0) + fmax((double)b, 0), INT32_MAX);
}

struct open_requests open_requests_sum(struct open_requests a, struct open_requests b)
{
	return (struct open_requests){ add_counts(a.count, b.count), add_counts(a.old, b.old),
				       fmax(a.oldest_s, b.oldest_s) };
}

struct open_requests backlog_open(const struct backlog *backlog)
{
	if (!backlog->seen)
		return (struct open_requests){ 0 };
	return open_requests_sum(open_requests_sum(backlog->unaccepted, backlog->unread),
				 open_requests_sum(backlog->held, backlog->parked));
}

double backlog_in_flight(const struct backlog *backlog, double window_s)
{
	return backlog->seen && backlog->open_s > 0 ? backlog->open_s / window_s : 0;
}
