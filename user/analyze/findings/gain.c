/*
 * A gain is an estimate, never a bound. A fix also shortens the queue behind its cause, or it lets
 * clients send more until something else is full, and the profile cannot tell which they will do.
 * So there are two figures, one for each.
 */
#include "analyze/findings/gain.h"

#include <math.h>

#include "analyze/findings/rule.h"
#include "analyze/words.h"

/* Beyond it, a factor says more about the error of the share than about the program. */
#define MOST_SPEEDUP 20.0
#define DISTINCT_SPEEDUP 1.25

enum remedy {
	LESS_WORK,
	LESS_WAITING,
	MORE_CPU,
};

static enum remedy remedy_of(const struct finding *finding)
{
	static const char *const waits[] = { "lock_contention", "sync_per_request", "slow_upstream",
					     "major_faults",	"long_wait",	    NULL };
	static const char *const shortages[] = { "throttling", "starvation", "saturated_thread",
						 "cpu_budget", NULL };

	if (text_matches(finding->id, waits))
		return LESS_WAITING;
	return text_matches(finding->id, shortages) ? MORE_CPU : LESS_WORK;
}

/* The share of R that is left to a request that has the cause removed, and meets no queue. */
static double share_left_alone(const struct profile *profile, enum remedy remedy, double share)
{
	const struct requests *requests = &profile->requests;
	double response_ms = requests->response_ms.mean, on_cpu = cost_of_cpu(profile, 1);
	/* Running time beyond D is that of the requests ahead. */
	double working =
		fmin(cost_of_phase(profile, PHASE_RUNNING), requests->demand_ms / response_ms);
	double waiting = 1 - on_cpu;

	if (remedy == LESS_WAITING)
		waiting = fmax(waiting - share, 0);
	else if (remedy == LESS_WORK)
		working *= fmax(1 - share / on_cpu, 1 / MOST_SPEEDUP);
	return working + waiting * (1 - fmin(fmax(requests->queued_ms / response_ms, 0), 1));
}

static const char *say_speedup(struct profile *profile, double speedup)
{
	return profile_textf(profile,
			     speedup < 1.95   ? "~%.2f times as fast"
			     : speedup < 9.95 ? "~%.1f times as fast"
					      : "~%.0f times as fast",
			     speedup);
}

static const char *say_gain(struct profile *profile, const struct finding *finding,
			    bool fills_cores)
{
	const char *share = words_share(profile, finding->gain_share);
	const char *whole = "the threads' active time", *more = "";

	if (cost_is_per_request(profile))
		whole = profile_textf(profile, "a %s's %s", unit_name(profile),
				      words_ms(profile, profile->requests.response_ms.mean));
	if (isnan(finding->speedup))
		return profile_textf(profile, "An estimate: %s of %s.", share, whole);
	if (finding->speedup < MOST_SPEEDUP &&
	    finding->speedup_unqueued > DISTINCT_SPEEDUP * finding->speedup)
		more = profile_textf(profile,
				     " If the load stays the same and the queue drains, %s.",
				     say_speedup(profile, finding->speedup_unqueued));
	return profile_textf(profile, "An estimate: %s%s, as this takes %s of %s%s.%s",
			     say_speedup(profile, finding->speedup),
			     finding->speedup >= MOST_SPEEDUP ? " or more" : "", share, whole,
			     fills_cores ? ", but the cores then fill" : "", more);
}

void finding_estimate_gain(struct profile *profile, struct finding *finding, double share)
{
	enum remedy remedy = remedy_of(finding);
	double speedup = fmin(1 / (1 - share), MOST_SPEEDUP);
	double cpu_allows = fmax(1 / profile->cpu.utilization, 1);
	bool fills_cores =
		remedy == LESS_WAITING && profile->cpu.utilization > 0 && cpu_allows < speedup;

	finding->gain_share = share;
	/* Unrelated programs have no one speed. */
	if (profile->target.kind != TARGET_SYSTEM) {
		finding->speedup = fills_cores ? cpu_allows : speedup;
		finding->speedup_unqueued = speedup;
		if (cost_is_per_request(profile)) {
			double left = share_left_alone(profile, remedy, share);

			finding->speedup_unqueued = left > 0 ? fmax(1 / left, speedup) : speedup;
		} else if (fills_cores) {
			finding->speedup_unqueued = cpu_allows; /* a job always has more to do */
		}
	}
	finding->gain = say_gain(profile, finding, fills_cores);
}
