/* Whether a target, a group or a process is well, by what waits for it at the end of the window. */
#pragma once

#include "analyze/derive/breakdown.h"

#define QUEUED_SHARE 0.25 /* of R, from which requests are said to queue */

/* The threads that serve. */
struct servers {
	double count, on_cpu_s, idle_s, life_s;
};

struct symptoms {
	const struct subject *subject;
	const struct backlog *backlog;
	struct servers servers;
	double recent_per_s; /* requests completed */
	/* What only a whole profile of the target can tell. */
	bool at_ceiling, piles_up, queues;
};

enum doubt {
	DOUBT_NONE,
	DOUBT_BRIEF,	 /* service has ceased, but not for long */
	DOUBT_LONE,	 /* one request computes, and nothing else is asked */
	DOUBT_PARKED,	 /* all requests are parked, as long polls would be */
	DOUBT_RELAYED,	 /* they wait for an upstream, which may be holding long polls */
	DOUBT_GATHERING, /* some are answered, but most stay parked or are given up */
	DOUBT_IN_PART,	 /* many are held for long, while others are served */
};

struct diagnosis {
	enum health health;
	enum doubt doubt;		/* if the health is unknown */
	enum hang_evidence evidence;	/* of a hang, or of the doubt */
	double seconds;			/* for which that has held */
	bool refuses, is_left, starves; /* the signs of an overload, beside piles_up */
};

void servers_add(struct servers *servers, const struct process *process);
struct diagnosis diagnose(const struct symptoms *symptoms);
/* For how long requests have waited while none was answered; 0 unless that is out of the ordinary.
 */
double open_pause_s(const struct backlog *backlog);
/* Whether those that were answered had waited about as long as the parked have. */
bool parks_a_queue(const struct backlog *backlog);
/* Makes it a hang if that process leaves several connections unread: others' replies do not help.
 */
void consider_worker(const struct process *process, struct diagnosis *diagnosis);

/* Some processes, to be judged as one. All zeroes is a new one. */
struct process_sum {
	size_t processes;
	struct backlog backlog;
	struct time_split time;
	struct servers servers;
	double seconds; /* the caller sets it */
	double requests, request_s, refused, abandoned;
	struct diagnosis of_workers;
};

void process_sum_add(struct process_sum *sum, const struct process *process);
/* Lengthens a sum of under `to_s` seconds by a share of the counts of the one before it. */
void process_sum_extend(struct process_sum *sum, const struct process_sum *earlier, double to_s);
enum health process_sum_health(const struct process_sum *sum, double cores);
