#include "profile/backlog.h"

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

struct open_requests backlog_unread(const struct backlog *backlog)
{
	return open_requests_sum(backlog->unaccepted, backlog->unread);
}

struct open_requests backlog_open(const struct backlog *backlog)
{
	if (!backlog->seen)
		return (struct open_requests){ 0 };
	return open_requests_sum(backlog_unread(backlog),
				 open_requests_sum(backlog->held, backlog->parked));
}

double backlog_in_flight(const struct backlog *backlog, double window_s)
{
	return backlog->seen && backlog->open_s > 0 ? backlog->open_s / window_s : 0;
}

void usual_add(double *usual_s, double *weight, double part_s, double part_weight)
{
	if (!(part_weight > 0))
		return;
	*usual_s = *weight > 0
			   ? (*usual_s * *weight + part_s * part_weight) / (*weight + part_weight)
			   : part_s;
	*weight += part_weight;
}

void backlog_add(struct backlog *sum, const struct backlog *part)
{
	sum->seen |= part->seen;
	sum->unaccepted = open_requests_sum(sum->unaccepted, part->unaccepted);
	sum->unread = open_requests_sum(sum->unread, part->unread);
	sum->held = open_requests_sum(sum->held, part->held);
	sum->parked = open_requests_sum(sum->parked, part->parked);
	sum->owed = open_requests_sum(sum->owed, part->owed);
	sum->doubtful = open_requests_sum(sum->doubtful, part->doubtful);
	sum->upstream = open_requests_sum(sum->upstream, part->upstream);
	sum->open_s += part->open_s;
	sum->connections += part->connections;
	sum->served += part->served;
	sum->quiet_s = fmin(sum->quiet_s, part->quiet_s);
	sum->upstream_quiet_s = fmin(sum->upstream_quiet_s, part->upstream_quiet_s);
	usual_add(&sum->usual_s, &sum->usual_weight, part->usual_s, part->usual_weight);
	sum->refused += part->refused;
	sum->abandoned += part->abandoned;
	sum->abandoning_s = fmax(sum->abandoning_s, part->abandoning_s);
	sum->stopped_s = fmax(sum->stopped_s, part->stopped_s);
}
