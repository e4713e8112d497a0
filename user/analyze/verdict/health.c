#include "analyze/verdict/health.h"

#include <math.h>

#include "analyze/laws.h"
#include "profile/backlog.h"
#include "util/units.h"

#define TIMES_USUAL 3	       /* a wait of this many usual response times is out of the ordinary */
#define PATIENCE_UNKNOWN_S 1.5 /* where no request is known to have completed */
#define BRIEF_S 0.25
#define STRAY_PER_S 2 /* health checks, beside requests that are stuck */
#define NEARLY_ALL 0.8
#define SATURATED_SHARE 0.9
#define QUEUED_PER_THREAD 1.25
#define FEWEST_REFUSED 3
#define REFUSED_SHARE 0.005
#define FEWEST_ABANDONED 5
#define ABANDONED_SHARE 0.01
#define NOTICEABLE_S 0.01 /* nobody gives up on a shorter queue */
#define SHORTEST_LONG_POLL_S 10
#define GATHERING 1.5 /* times the requests that complete */
#define FEWEST_GATHERING 5
#define LEAST_ABANDONING_S 0.5 /* a load that ends abandons its last requests, all at once */

void servers_add(struct servers *servers, const struct process *process)
{
	vec_for_each(thread, &process->threads) {
		const struct time_split *time = &thread->time;

		if (!thread->serves)
			continue;
		servers->count += fmax((double)thread->count, 1);
		servers->on_cpu_s += time->on_cpu_s;
		servers->idle_s += time->idle_s;
		servers->life_s += time->on_cpu_s + time->runnable_s + fmax(time->throttled_s, 0) +
				   time->blocked_s + time->idle_s;
	}
}

static double patience_s(const struct backlog *backlog)
{
	return backlog->usual_s >= 0 ? fmax(OLD_S, TIMES_USUAL * backlog->usual_s)
				     : PATIENCE_UNKNOWN_S;
}

static double unanswered_s(const struct backlog *backlog, struct open_requests open)
{
	return open.count > 0 ? fmin(open.oldest_s, backlog->quiet_s) : 0;
}

double open_pause_s(const struct backlog *backlog)
{
	double seconds =
		unanswered_s(backlog, open_requests_sum(backlog_unread(backlog), backlog->held));

	return backlog->seen && !(seconds < TIMES_USUAL * backlog->usual_s) ? seconds : 0;
}

static bool answers_only_strays(const struct symptoms *symptoms, struct open_requests open)
{
	return symptoms->recent_per_s <= STRAY_PER_S &&
	       (double)open.old >= fmax(2 * symptoms->recent_per_s, 2);
}

static double stuck_s(const struct symptoms *symptoms, struct open_requests open)
{
	return answers_only_strays(symptoms, open) ? open.oldest_s
						   : unanswered_s(symptoms->backlog, open);
}

static bool keeps_being_left(const struct backlog *backlog)
{
	return backlog->abandoned >= FEWEST_ABANDONED &&
	       backlog->abandoning_s >= LEAST_ABANDONING_S;
}

/* The server made those calls for these requests, or when it stopped answering. */
static bool awaits_upstream(const struct backlog *backlog)
{
	double call_s = backlog->upstream.oldest_s;

	return backlog->upstream.count > 0 && 2 * call_s >= fmin(backlog->parked.oldest_s, OLD_S) &&
	       call_s <= fmax(backlog->parked.oldest_s, backlog->quiet_s) + TOGETHER_S;
}

static struct diagnosis hung(enum hang_evidence evidence, double seconds)
{
	return (struct diagnosis){ HEALTH_HUNG, .evidence = evidence, .seconds = seconds };
}

static struct diagnosis in_doubt(enum doubt doubt, enum hang_evidence evidence, double seconds)
{
	return (struct diagnosis){ HEALTH_UNKNOWN, doubt, evidence, .seconds = seconds };
}

/* It answers a health check by itself, which says nothing of its upstream. */
static struct diagnosis diagnose_overtaken(const struct symptoms *symptoms)
{
	const struct backlog *backlog = symptoms->backlog;
	double seconds = fmin(backlog->parked.oldest_s, backlog->upstream_quiet_s);

	if (answers_only_strays(symptoms, backlog->parked) && awaits_upstream(backlog) &&
	    backlog->quiet_s < seconds - TOGETHER_S && seconds >= patience_s(backlog))
		return in_doubt(DOUBT_RELAYED, HANG_UPSTREAM, seconds);
	return (struct diagnosis){ .health = HEALTH_HEALTHY };
}

/* Its threads are back at their sockets, so only the lack of any reply tells. */
static struct diagnosis diagnose_parked(const struct symptoms *symptoms)
{
	const struct backlog *backlog = symptoms->backlog;
	struct open_requests open = open_requests_sum(backlog->owed, backlog->doubtful);
	double seconds = unanswered_s(backlog, open);

	/* Clients that give up take their requests with them. */
	if (open.count > 0 && keeps_being_left(backlog))
		seconds = fmin(fmax(open.oldest_s, backlog->abandoning_s), backlog->quiet_s);
	if (seconds < patience_s(backlog))
		return diagnose_overtaken(symptoms);
	if (awaits_upstream(backlog))
		return backlog->owed.count > 0 || keeps_being_left(backlog)
			       ? hung(HANG_UPSTREAM, seconds)
			       : in_doubt(DOUBT_RELAYED, HANG_UPSTREAM, seconds);
	if (backlog->owed.count > 1 || keeps_being_left(backlog))
		return hung(HANG_SILENT, seconds);
	if ((double)open.count >= NEARLY_ALL * (double)backlog->connections)
		return in_doubt(DOUBT_PARKED, HANG_SILENT, seconds);
	return (struct diagnosis){ .health = HEALTH_HEALTHY };
}

static struct diagnosis diagnose_hang(const struct symptoms *symptoms)
{
	const struct backlog *backlog = symptoms->backlog;
	const struct subject *subject = symptoms->subject;
	double unread_s = stuck_s(symptoms, backlog_unread(backlog));
	double held_s = stuck_s(symptoms, backlog->held), patience = patience_s(backlog);

	if (backlog->stopped_s >= OLD_S)
		return hung(HANG_STOPPED, backlog->stopped_s);
	if (unread_s >= patience)
		return hung(HANG_UNREAD, fmax(unread_s, held_s));
	if (held_s >= patience && backlog_open(backlog).count == 1 &&
	    2 * subject->cpu->seconds >= fmin(held_s, subject->window_s))
		return in_doubt(DOUBT_LONE, HANG_HELD, held_s);
	if (held_s >= patience)
		return hung(HANG_HELD, held_s);
	if (backlog->stopped_s >= BRIEF_S)
		return in_doubt(DOUBT_BRIEF, HANG_STOPPED, backlog->stopped_s);
	if (open_pause_s(backlog) >= BRIEF_S)
		return in_doubt(DOUBT_BRIEF, unread_s > 0 ? HANG_UNREAD : HANG_HELD,
				open_pause_s(backlog));
	return diagnose_parked(symptoms);
}

bool parks_a_queue(const struct backlog *backlog)
{
	return backlog->parked.count > 1 && backlog->parked.oldest_s < SHORTEST_LONG_POLL_S &&
	       2 * backlog->usual_s >= backlog->parked.oldest_s;
}

/* Long polls are asked about as often as they are answered, once their clients have all come. */
static bool parks_most_requests(const struct symptoms *symptoms)
{
	const struct backlog *backlog = symptoms->backlog;
	double came = ((double)backlog->parked.count - (double)backlog->parked.old) / OLD_S;
	double went = fmax(symptoms->recent_per_s, (double)backlog->served / OLD_S);

	if (backlog->parked.count > 1 && keeps_being_left(backlog) &&
	    backlog->abandoned >= symptoms->subject->requests)
		return true;
	return (double)backlog->parked.old >= came / 2 &&
	       came >= GATHERING * went + FEWEST_GATHERING;
}

static struct diagnosis diagnose_overload(const struct symptoms *symptoms)
{
	const struct backlog *backlog = symptoms->backlog;
	struct open_requests unread = backlog_unread(backlog);
	double served = (double)symptoms->subject->requests;
	/* Clients also leave long polls, for which nothing queues and nothing works. */
	bool is_behind = (symptoms->queues && backlog->usual_s >= NOTICEABLE_S) ||
			 unread.count > 0 || backlog->held.count > 0 ||
			 backlog->upstream.count > 0 ||
			 (parks_a_queue(backlog) && 2 * (double)backlog->abandoned >= served);
	struct diagnosis diagnosis = {
		.refuses = (double)backlog->refused >= fmax(FEWEST_REFUSED, REFUSED_SHARE * served),
		.is_left = is_behind && keeps_being_left(backlog) &&
			   (double)backlog->abandoned >= ABANDONED_SHARE * served,
		.starves = unread.old > 1 && unread.oldest_s >= patience_s(backlog),
	};

	if (diagnosis.refuses || diagnosis.is_left || diagnosis.starves || symptoms->piles_up)
		diagnosis.health = HEALTH_OVERLOADED;
	return diagnosis;
}

static bool is_saturated(const struct symptoms *symptoms)
{
	const struct subject *subject = symptoms->subject;
	const struct servers *servers = &symptoms->servers;

	if (!subject_serves(subject))
		return false;
	if (symptoms->at_ceiling || subject->cpu->utilization >= SATURATED_SHARE ||
	    subject_exhausts_its_quota(subject))
		return true;
	if (!(servers->life_s > 0) || servers->idle_s > (1 - SATURATED_SHARE) * servers->life_s)
		return false;

	/* An event loop that waits for an upstream is never idle either, but nothing queues for it.
	 */
	struct open_requests unread = backlog_unread(symptoms->backlog);
	double response_s = subject->in_flight * subject->window_s / (double)subject->requests;
	bool queues = symptoms->queues ||
		      (unread.count > 0 && unread.oldest_s >= QUEUED_SHARE * response_s);

	return (queues && subject->in_flight >= QUEUED_PER_THREAD * servers->count) ||
	       servers->on_cpu_s >= SATURATED_SHARE * servers->count * subject->window_s;
}

struct diagnosis diagnose(const struct symptoms *symptoms)
{
	const struct backlog *backlog = symptoms->backlog;
	struct diagnosis well = { .health = is_saturated(symptoms) ? HEALTH_SATURATED
								   : HEALTH_HEALTHY };

	if (!backlog->seen)
		return well;

	struct diagnosis hang = diagnose_hang(symptoms), overload = diagnose_overload(symptoms);

	if (hang.health == HEALTH_HUNG)
		return hang;
	if (overload.health == HEALTH_OVERLOADED &&
	    (symptoms->subject->requests > 0 || hang.health != HEALTH_UNKNOWN))
		return overload;
	if (hang.health == HEALTH_UNKNOWN)
		return hang;
	if (backlog->held.old > 1 && backlog->held.old >= backlog->served &&
	    backlog->held.oldest_s >= patience_s(backlog))
		return in_doubt(DOUBT_IN_PART, HANG_HELD, backlog->held.oldest_s);
	if (well.health == HEALTH_HEALTHY && parks_most_requests(symptoms))
		return in_doubt(DOUBT_GATHERING, HANG_SILENT, backlog->parked.oldest_s);
	return well;
}

void consider_worker(const struct process *process, struct diagnosis *diagnosis)
{
	const struct backlog *backlog = &process->backlog;
	double seconds = unanswered_s(backlog, backlog->unread);

	if (diagnosis->health != HEALTH_HUNG && backlog->seen && backlog->unread.old > 1 &&
	    seconds >= patience_s(backlog))
		*diagnosis = hung(HANG_UNREAD, seconds);
}

void process_sum_add(struct process_sum *sum, const struct process *process)
{
	const struct process_requests *requests = &process->requests;

	if (!sum->processes++)
		sum->backlog = EMPTY_BACKLOG;
	backlog_add(&sum->backlog, &process->backlog);
	sum->refused += (double)process->backlog.refused;
	sum->abandoned += (double)process->backlog.abandoned;
	time_split_add(&sum->time, &process->time);
	servers_add(&sum->servers, process);
	consider_worker(process, &sum->of_workers);
	if (!requests->seen)
		return;
	sum->requests += (double)requests->count;
	sum->request_s += (double)requests->count * requests->response_ms.mean / MS_PER_S;
}

void process_sum_extend(struct process_sum *sum, const struct process_sum *earlier, double to_s)
{
	double share = fmin((to_s - sum->seconds) / earlier->seconds, 1);

	if (!(share > 0) || !earlier->processes)
		return;
	sum->seconds += share * earlier->seconds;
	sum->requests += share * earlier->requests;
	sum->request_s += share * earlier->request_s;
	sum->refused += share * earlier->refused;
	sum->abandoned += share * earlier->abandoned;
	sum->time.on_cpu_s += share * earlier->time.on_cpu_s;
	sum->time.runnable_s += share * earlier->time.runnable_s;
	sum->time.throttled_s += share * earlier->time.throttled_s;
	sum->servers.on_cpu_s += share * earlier->servers.on_cpu_s;
	sum->servers.idle_s += share * earlier->servers.idle_s;
	sum->servers.life_s += share * earlier->servers.life_s;
	if (!sum->backlog.abandoned)
		sum->backlog.abandoning_s = earlier->backlog.abandoning_s;
}

enum health process_sum_health(const struct process_sum *sum, double cores)
{
	const struct cpu_use cpu = { sum->time.on_cpu_s, cores,
				     law_utilization(sum->time.on_cpu_s, sum->seconds, cores) };
	const struct subject subject = { sum->seconds, &cpu, &sum->time,
					 .requests = llround(sum->requests),
					 .in_flight = sum->request_s / sum->seconds };
	struct backlog backlog = sum->backlog;

	backlog.refused = llround(sum->refused);
	backlog.abandoned = llround(sum->abandoned);
	return sum->of_workers.health
		       ?: diagnose(&(struct symptoms){ &subject, &backlog, sum->servers,
						       .recent_per_s =
							       sum->requests / sum->seconds })
				  .health;
}
