#include "analyze/derive/breakdown.h"

#include <math.h>

#include "analyze/laws.h"
#include "util/units.h"

#define IDLE_CORE_SHARE 0.02
#define IDLE_WAIT_SHARE 0.05 /* of the window */
#define THROTTLED_SHARE 0.05 /* of the window */
#define STRAY_REQUESTS 2
#define STRAY_PER_SECOND 0.5
#define STRAY_IN_FLIGHT 0.02
/* Waking a halted core takes tens of microseconds; a preemptor's time slice takes milliseconds. */
#define WAKEUP_MS_PER_REQUEST 0.1
#define WAKEUP_MS_PER_SWITCH 0.03

double time_in_phase_s(const struct time_split *time, int phase)
{
	const double others_s[PHASES] = { [PHASE_RUNNING] = time->on_cpu_s,
					  [PHASE_RUNNABLE] = time->runnable_s,
					  [PHASE_THROTTLED] = time->throttled_s };

	return phase < WAIT_REASONS ? time->blocked_by_s[phase] : others_s[phase];
}

struct subject subject_of_target(const struct profile *profile)
{
	struct subject target = {
		.window_s = profile->window.seconds,
		.cpu = &profile->cpu,
		.time = &profile->time,
		.switches = profile->counters.context_switches,
		.requests = profile->requests.seen ? profile->requests.count : 0,
		.in_flight = law_in_flight(profile->requests.per_second,
					   profile->requests.response_ms.mean),
	};

	vec_for_each(process, &profile->processes) {
		vec_for_each(thread, &process->threads) {
			if (!(thread->polling_s > 0))
				continue;
			target.polling_s += thread->polling_s;
			target.polling_runnable_s +=
				thread->time.runnable_s * thread->polling_s / thread->time.on_cpu_s;
		}
	}
	return target;
}

bool subject_serves(const struct subject *subject)
{
	bool few = subject->requests <= STRAY_REQUESTS ||
		   (double)subject->requests <= STRAY_PER_SECOND * subject->window_s;

	return subject->requests > 0 && !(few && subject->in_flight < STRAY_IN_FLIGHT);
}

bool subject_is_idle(const struct subject *subject)
{
	const struct time_split *time = subject->time;
	const double *by_s = time->blocked_by_s;
	double held_up_s = by_s[WAIT_LOCK] + by_s[WAIT_DISK] + by_s[WAIT_PAGE_FAULT] +
			   by_s[WAIT_NETWORK] + by_s[WAIT_OTHER] + fmax(time->throttled_s, 0);
	/* An idle program's timers also queue on a crowded machine, but not most of the time. */
	bool starved = time->runnable_s - subject->polling_runnable_s > subject->window_s / 2;

	return !subject_serves(subject) &&
	       subject->cpu->seconds - subject->polling_s <= IDLE_CORE_SHARE * subject->window_s &&
	       held_up_s <= IDLE_WAIT_SHARE * subject->window_s && !starved;
}

bool subject_fills_its_cores(const struct subject *subject)
{
	return subject->cpu->utilization >= FULL_UTILIZATION;
}

/* Throttled time is unknown only under a quota, and is then part of the runnable time. */
static bool throttling_is_hidden(const struct subject *subject)
{
	return isnan(subject->time->throttled_s);
}

bool subject_exhausts_its_quota(const struct subject *subject)
{
	const struct time_split *time = subject->time;
	double stopped_s = throttling_is_hidden(subject) ? time->runnable_s : time->throttled_s;

	return subject_fills_its_cores(subject) && stopped_s >= THROTTLED_SHARE * subject->window_s;
}

static struct breakdown breakdown_of(const struct subject *subject, const double *phase_ms,
				     bool per_request)
{
	struct breakdown breakdown = { .subject = *subject, .per_request = per_request };

	for (int phase = 0; phase < PHASES; phase++) {
		breakdown.phase_ms[phase] =
			fmax(phase_ms[phase], 0); /* an unavailable time is none */
		breakdown.total_ms += breakdown.phase_ms[phase];
		if (phase > PHASE_RUNTIME)
			continue;
		breakdown.blocked_ms += breakdown.phase_ms[phase];
		if (breakdown.phase_ms[phase] > breakdown.phase_ms[breakdown.longest_wait])
			breakdown.longest_wait = phase;
	}
	return breakdown;
}

struct breakdown breakdown_of_request(const struct subject *subject, const double phase_ms[PHASES])
{
	return breakdown_of(subject, phase_ms, true);
}

struct breakdown breakdown_of_threads(const struct subject *subject)
{
	const struct time_split *time = subject->time;
	double phase_ms[PHASES] = {
		[PHASE_RUNNING] = (time->on_cpu_s - subject->polling_s) * MS_PER_S,
		[PHASE_RUNNABLE] = (time->runnable_s - subject->polling_runnable_s) * MS_PER_S,
		[PHASE_THROTTLED] = time->throttled_s * MS_PER_S,
	};
	double unnamed_s = time->blocked_s;

	for (int reason = 0; reason < WAIT_REASONS; reason++) {
		phase_ms[reason] = fmax(time->blocked_by_s[reason], 0) * MS_PER_S;
		unnamed_s -= phase_ms[reason] / MS_PER_S;
	}
	phase_ms[WAIT_OTHER] += fmax(unnamed_s, 0) * MS_PER_S;
	return breakdown_of(subject, phase_ms, false);
}

bool breakdown_is_wakeup_latency(const struct breakdown *breakdown)
{
	double switches = (double)breakdown->subject.switches;

	if (breakdown->per_request && breakdown->phase_ms[PHASE_RUNNABLE] < WAKEUP_MS_PER_REQUEST)
		return true;
	return switches > 0 &&
	       breakdown->subject.time->runnable_s * MS_PER_S / switches < WAKEUP_MS_PER_SWITCH;
}

double breakdown_ms(const struct breakdown *breakdown, enum verdict_kind kind)
{
	const double *phase_ms = breakdown->phase_ms;
	const double ms[VERDICT_KINDS] = {
		[VERDICT_BUSY] = phase_ms[PHASE_RUNNING],
		[VERDICT_BLOCKED] = breakdown->blocked_ms,
		[VERDICT_STARVED] = phase_ms[PHASE_RUNNABLE],
		[VERDICT_THROTTLED] =
			phase_ms[throttling_is_hidden(&breakdown->subject) ? PHASE_RUNNABLE
									   : PHASE_THROTTLED],
	};

	return ms[kind];
}

enum verdict_kind breakdown_kind(const struct breakdown *breakdown)
{
	double ms[VERDICT_KINDS] = {
		[VERDICT_BUSY] = breakdown->phase_ms[PHASE_RUNNING],
		[VERDICT_BLOCKED] = breakdown->blocked_ms,
		[VERDICT_THROTTLED] = breakdown->phase_ms[PHASE_THROTTLED],
	};
	enum verdict_kind most = VERDICT_BUSY;

	if (subject_exhausts_its_quota(&breakdown->subject))
		return VERDICT_THROTTLED;
	if (subject_fills_its_cores(&breakdown->subject))
		ms[VERDICT_BUSY] += breakdown->phase_ms[PHASE_RUNNABLE];
	else if (!breakdown_is_wakeup_latency(breakdown))
		ms[VERDICT_STARVED] = breakdown->phase_ms[PHASE_RUNNABLE];
	for (enum verdict_kind kind = VERDICT_BUSY; kind < VERDICT_IDLE; kind++)
		if (ms[kind] > ms[most])
			most = kind;
	/* One of several that share a quota is stopped by it without using all of it. */
	if (most == VERDICT_BUSY && ms[VERDICT_THROTTLED] > WORTH_A_MENTION * breakdown->total_ms)
		return VERDICT_THROTTLED;
	return most;
}
