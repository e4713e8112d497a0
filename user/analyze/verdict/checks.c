#include "analyze/verdict/judge.h"

#include <math.h>

#include "analyze/words.h"
#include "profile/stacks.h"
#include "util/units.h"

#define KERNEL_TOLERANCE 0.02
/* The kernel brings a running thread's total up to date only at a tick. */
#define TICK_S 0.01
#define SAMPLING_TOLERANCE 0.1
#define SIGMAS 4
/* Requests pile up or drain while the timer's own interrupt stalls a CPU for this long. */
#define INTERRUPT_S 25e-6
#define MIN_IN_FLIGHT_SAMPLES 10

enum agreement {
	AGREES,
	AGREES_BUT_FOR_STEAL,
	DISAGREES
};

/* The hooks' clock runs on while the hypervisor has the core, so steal only adds to ours. */
static enum agreement compare_cpu(const struct evidence *evidence, double other_s,
				  double tolerance_s)
{
	double gap_s = evidence->hooks_cpu_s - other_s;

	if (fabs(gap_s) <= tolerance_s)
		return AGREES;
	if (gap_s > 0 && gap_s <= tolerance_s + evidence->steal_s)
		return AGREES_BUT_FOR_STEAL;
	return DISAGREES;
}

static enum agreement compare_with_kernel(const struct profile *profile)
{
	double kernel_s = profile->evidence.kernel_cpu_s;

	return compare_cpu(&profile->evidence, kernel_s, KERNEL_TOLERANCE * kernel_s + TICK_S);
}

static enum agreement compare_with_sampler(const struct profile *profile, double sampled_s)
{
	const struct evidence *evidence = &profile->evidence;
	double cpu_s = fmax(evidence->hooks_cpu_s, sampled_s);
	double sigma_s = sqrt(fmax(cpu_s * evidence->sample_hz, 1)) / evidence->sample_hz;

	return compare_cpu(evidence, sampled_s, SIGMAS * sigma_s + SAMPLING_TOLERANCE * cpu_s);
}

static void check_utilization(struct profile *profile)
{
	const struct evidence *evidence = &profile->evidence;

	if (!isfinite(evidence->hooks_cpu_s) || !isfinite(evidence->kernel_cpu_s)) {
		profile_unavailable(profile, "checks.utilization",
				    "CPU time could not be measured in two ways");
		return;
	}

	enum agreement kernel = compare_with_kernel(profile), sampler = AGREES;
	const char *sampler_text = "", *steal_text = "";

	if (*text_or_empty(profile->cpu_profile.event)) {
		profile_unavailable(profile, "checks.utilization.sampler",
				    "the samples follow an event, not CPU time");
	} else if (evidence->sample_hz > 0 && evidence->cpu_samples >= 0) {
		double sampled_s = (double)evidence->cpu_samples / evidence->sample_hz;
		const char *link = "and";

		sampler = compare_with_sampler(profile, sampled_s);
		if ((sampler == DISAGREES) != (kernel == DISAGREES))
			link = sampler == DISAGREES ? "but not with" : "but agrees with";
		sampler_text = profile_textf(profile, " %s the sampler's (%s)", link,
					     words_s(profile, sampled_s));
	} else {
		profile_unavailable(profile, "checks.utilization.sampler",
				    "no CPU samples were taken");
	}
	if (kernel == AGREES_BUT_FOR_STEAL || sampler == AGREES_BUT_FOR_STEAL)
		steal_text = profile_textf(profile,
					   " The gap is steal time: the hypervisor took %s from "
					   "this machine.",
					   words_s(profile, evidence->steal_s));

	*vec_push(&profile->checks) = (struct check){
		.name = "utilization",
		.ours = evidence->hooks_cpu_s,
		.independent = evidence->kernel_cpu_s,
		.ok = kernel != DISAGREES && sampler != DISAGREES,
		.text = profile_textf(profile, "CPU time (%s) %s with the kernel's (%s)%s.%s",
				      words_s(profile, evidence->hooks_cpu_s),
				      kernel == DISAGREES ? "disagrees" : "agrees",
				      words_s(profile, evidence->kernel_cpu_s), sampler_text,
				      steal_text),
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

static void check_littles_law(struct profile *profile)
{
	const struct evidence *evidence = &profile->evidence;
	double ours = profile->requests.in_flight +
		      evidence->in_flight_offset_s / profile->window.seconds;
	double sampled = evidence->in_flight_mean;
	const char *obstacle = why_no_littles_law(profile, ours);

	if (obstacle) {
		profile_unavailable(profile, "checks.littles_law", obstacle);
		return;
	}

	double one_sample = 1 / (double)evidence->in_flight_samples;
	double tolerance = SIGMAS * in_flight_error(profile, ours) + one_sample +
			   profile->requests.per_second * INTERRUPT_S +
			   SAMPLING_TOLERANCE * fmax(ours, sampled);
	bool ok = fabs(ours - sampled) <= tolerance;
	bool differs = fabs(ours - profile->requests.in_flight) > SAMPLING_TOLERANCE * fabs(ours);

	*vec_push(&profile->checks) = (struct check){
		.name = "littles_law",
		.ours = ours,
		.independent = sampled,
		.ok = ok,
		.text = profile_textf(
			profile, "The number in flight (%.2f%s) %s with a count on a timer (%.2f).",
			fmax(ours, 0), differs ? " where a timer can see" : "",
			ok ? "agrees" : "disagrees", sampled),
	};
}

void derive_checks(struct profile *profile)
{
	check_utilization(profile);
	check_littles_law(profile);
}
