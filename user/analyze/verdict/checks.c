#include "analyze/verdict/judge.h"

#include <math.h>

#include "analyze/words.h"
#include "profile/stacks.h"
#include "util/units.h"

#define HOOKS_TOLERANCE 0.02
/* The kernel brings a running thread's total up to date only at a tick. */
#define TICK_S 0.01
#define SAMPLING_TOLERANCE 0.1
#define IN_FLIGHT_TOLERANCE 0.04
#define SIGMAS 4
/* Requests pile up or drain while the timer's own interrupt stalls a CPU for this long. */
#define INTERRUPT_S 10e-6
#define MIN_IN_FLIGHT_SAMPLES 10

enum agreement {
	AGREES,
	AGREES_BUT_FOR_STEAL,
	DISAGREES
};

/* The hooks' clock runs on while the hypervisor has the core, and the kernel's count does not. */
static enum agreement compare_cpu(const struct profile *profile, double other_s, double tolerance_s)
{
	double gap_s = other_s - profile->cpu.seconds;

	if (fabs(gap_s) <= tolerance_s)
		return AGREES;
	if (gap_s > 0 && gap_s <= tolerance_s + profile->evidence.steal_s)
		return AGREES_BUT_FOR_STEAL;
	return DISAGREES;
}

static double hooks_tolerance_s(const struct profile *profile)
{
	return HOOKS_TOLERANCE * profile->cpu.seconds + TICK_S;
}

static enum agreement compare_with_sampler(const struct profile *profile, double sampled_s)
{
	double hz = profile->evidence.sample_hz, cpu_s = fmax(profile->cpu.seconds, sampled_s);
	double sigma_s = sqrt(fmax(cpu_s * hz, 1)) / hz;

	return compare_cpu(profile, sampled_s, SIGMAS * sigma_s + SAMPLING_TOLERANCE * cpu_s);
}

static void check_utilization(struct profile *profile)
{
	const struct evidence *evidence = &profile->evidence;

	if (!isfinite(evidence->hooks_cpu_s) || !isfinite(profile->cpu.seconds)) {
		profile_unavailable(profile, "checks.utilization",
				    "CPU time could not be measured in two ways");
		return;
	}

	enum agreement hooks =
		compare_cpu(profile, evidence->hooks_cpu_s, hooks_tolerance_s(profile));
	enum agreement sampler = AGREES;
	const char *sampler_text = "", *steal_text = "";

	if (*text_or_empty(profile->cpu_profile.event)) {
		profile_unavailable(profile, "checks.utilization.sampler",
				    "the samples follow an event, not CPU time");
	} else if (evidence->sample_hz > 0 && evidence->cpu_samples >= 0) {
		double sampled_s = (double)evidence->cpu_samples / evidence->sample_hz;
		const char *link = "and";

		sampler = compare_with_sampler(profile, sampled_s);
		if ((sampler == DISAGREES) != (hooks == DISAGREES))
			link = sampler == DISAGREES ? "but not with" : "but agrees with";
		sampler_text = profile_textf(profile, " %s the sampler's (%s)", link,
					     words_s(profile, sampled_s));
	} else {
		profile_unavailable(profile, "checks.utilization.sampler",
				    "no CPU samples were taken");
	}
	if (hooks == AGREES_BUT_FOR_STEAL || sampler == AGREES_BUT_FOR_STEAL)
		steal_text = profile_textf(profile,
					   " The gap is steal time: the hypervisor took %s from "
					   "this machine.",
					   words_s(profile, evidence->steal_s));

	*vec_push(&profile->checks) = (struct check){
		.name = "utilization",
		.ours = profile->cpu.seconds,
		.independent = evidence->hooks_cpu_s,
		.tolerance = hooks_tolerance_s(profile) / fmax(profile->cpu.seconds, TICK_S),
		.ok = hooks != DISAGREES && sampler != DISAGREES,
		.text = profile_textf(
			profile, "CPU time (%s) %s with the scheduler hooks' (%s)%s.%s",
			words_s(profile, profile->cpu.seconds),
			hooks == DISAGREES ? "disagrees" : "agrees",
			words_s(profile, evidence->hooks_cpu_s), sampler_text, steal_text),
	};
}

/* The standard error of the timer's mean, were the true mean `expected`. */
static double in_flight_error(const struct profile *profile, double expected)
{
	const struct evidence *evidence = &profile->evidence;
	/* Samples less than a response time apart see the same requests. */
	double lifetimes = profile->window.seconds * MS_PER_S / profile->requests.response_ms.mean;
	double independent = fmax(fmin((double)evidence->in_flight_samples, lifetimes), 1);
	/* A timer that missed every rare request reports no spread at all. */
	double least_variance = fmax(expected * (1 - expected), 0);

	return fmax(evidence->in_flight_stddev, sqrt(least_variance)) / sqrt(independent);
}

static const char *why_no_littles_law(const struct profile *profile, double ours)
{
	if (!profile->requests.seen)
		return "no requests were seen";
	if (!isfinite(ours) || !isfinite(profile->evidence.in_flight_mean) ||
	    profile->evidence.in_flight_samples <= 0)
		return "requests in flight were not sampled";
	if (profile->evidence.in_flight_samples < MIN_IN_FLIGHT_SAMPLES)
		return "the window was too short to sample requests in flight";
	return NULL;
}

/* It is the N of the report that is checked. The timer's count is corrected for what it cannot see.
 */
static void check_littles_law(struct profile *profile)
{
	const struct evidence *evidence = &profile->evidence;
	double shown = profile->requests.in_flight;
	double offset = evidence->in_flight_offset_s / profile->window.seconds;
	double counted = evidence->in_flight_mean - offset;
	const char *obstacle = why_no_littles_law(profile, shown + offset);

	if (obstacle) {
		profile_unavailable(profile, "checks.littles_law", obstacle);
		return;
	}

	double one_sample = 1 / (double)evidence->in_flight_samples;
	/* The correction is no second measure, so it is allowed to be as wrong as R might be. */
	double tolerance = SIGMAS * in_flight_error(profile, shown + offset) + one_sample +
			   profile->requests.per_second * INTERRUPT_S +
			   IN_FLIGHT_TOLERANCE * shown + TELLING_TOLERANCE * fabs(offset);
	bool ok = fabs(shown - counted) <= tolerance;
	const char *weakness = "";

	if (ok && tolerance >= TELLING_TOLERANCE * shown)
		weakness = profile_textf(profile, " That would show only an error of over %s.",
					 words_share(profile, tolerance / shown));
	*vec_push(&profile->checks) = (struct check){
		.name = "littles_law",
		.ours = shown,
		.independent = counted,
		.ok = ok,
		.text = profile_textf(
			profile, "The number in flight (%.2f) %s with a count on a timer (%.2f).%s",
			shown, ok ? "agrees" : "disagrees", fmax(counted, 0), weakness),
		.tolerance = tolerance / shown,
	};
}

void derive_checks(struct profile *profile)
{
	check_utilization(profile);
	check_littles_law(profile);
}
