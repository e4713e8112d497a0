#include "collect/window/pacer.h"

#include <math.h>
#include <sys/param.h>

#include "util/clock.h"
#include "util/random.h"

/* An idle target counts as using this much of a core, or it would never be looked at. */
#define LEAST_CORES 0.1
/* Of the limit: the rates keep this much where the rest leaves less, or nothing would be sampled.
 */
#define LEAST_ROOM 0.1
#define RAISING_ROOM 0.7 /* of what they may cost, so that none goes back and forth */
#define MOST_DOUBLINGS 2
#define TOLERATED_EXCESS 1.1
#define SHORTEST_BURST_NS (200 * NS_PER_US)
#define MOST_BURST_GROWTH 4

uint64_t allowance_wait_ns(struct allowance *allowance, uint64_t now_ns)
{
	uint64_t since_ns = allowance->earned_until_ns ?: now_ns;

	allowance->earned_until_ns = MAX(since_ns, now_ns);
	allowance->debt -=
		allowance->per_s * (double)(allowance->earned_until_ns - since_ns) / NS_PER_S;
	if (!allowance->saves)
		allowance->debt = fmax(allowance->debt, 0);
	return (uint64_t)ceil(fmax(allowance->debt - allowance->credit, 0) / allowance->per_s *
			      NS_PER_S);
}

void allowance_spend(struct allowance *allowance, double amount)
{
	allowance->debt += amount;
}

void allowance_spend_cpu(struct allowance *allowance, uint64_t began_ns)
{
	allowance_spend(allowance, (double)(thread_cpu_ns() - began_ns));
}

double overhead_ns_per_s(double share, double busy_cores)
{
	return share * fmax(busy_cores, LEAST_CORES) * NS_PER_S;
}

double jitter(double mean, double spread)
{
	double unit = (double)random_below(UINT32_MAX) / UINT32_MAX;

	return mean * (1 + spread * (2 * unit - 1));
}

uint64_t bursts_plan(struct bursts *bursts, uint64_t from_ns, uint64_t period_ns)
{
	double gap_ns = (double)(period_ns - bursts->length_ns);

	bursts->period_ns = period_ns;
	bursts->period_end_ns = from_ns + period_ns;
	return from_ns + (uint64_t)(bursts->spread > 0 ? jitter(gap_ns, bursts->spread)
						       : jitter(gap_ns / 2, 1));
}

void bursts_fit(struct bursts *bursts, uint64_t lasted_ns, double cost, double affordable,
		uint64_t longest_ns)
{
	double fitting_ns = (double)lasted_ns * fmin(affordable / fmax(cost, 1), MOST_BURST_GROWTH);

	bursts->length_ns = MIN(MAX((uint64_t)fitting_ns, SHORTEST_BURST_NS), longest_ns);
}

uint64_t backoff_ns(uint64_t last_ns, uint64_t first_ns, uint64_t longest_ns)
{
	return MIN(MAX(2 * last_ns, first_ns), longest_ns);
}

unsigned int halvings_to_fit(double amount, double most, unsigned int before)
{
	unsigned int halvings = 0;

	while (halvings < MOST_HALVINGS &&
	       ldexp(amount, -(int)halvings) > (halvings < before ? RAISING_ROOM * most : most))
		halvings++;
	return halvings;
}

double pacer_cost_s(const struct pacer *pacer)
{
	return vec_sum(rate, &pacer->rates, rate->cost_s);
}

/* NULL if none can be lowered further. */
static struct rate *costliest(const struct pacer *pacer)
{
	struct rate *chosen = NULL;

	vec_for_each(rate, &pacer->rates)
		if (rate->names.key && rate->halvings < MOST_HALVINGS &&
		    rate->cost_s > (chosen ? chosen->cost_s : 0))
			chosen = rate;
	return chosen;
}

static double cost_of_rates_s(const struct pacer *pacer)
{
	return vec_sum(rate, &pacer->rates, rate->names.key ? rate->cost_s : 0);
}

/* By few steps at a time: a low rate says little of what the full one would cost. */
static void raise_rates(struct pacer *pacer, double room_s)
{
	for (int step = 0; step < MOST_DOUBLINGS; step++) {
		vec_for_each(rate, &pacer->rates) {
			if (rate->halvings && cost_of_rates_s(pacer) + rate->cost_s < room_s) {
				rate->halvings--;
				rate->cost_s *= 2;
			}
		}
	}
}

static void lower_rates(struct pacer *pacer, double room_s)
{
	for (struct rate *rate; cost_of_rates_s(pacer) > room_s && (rate = costliest(pacer));) {
		rate->halvings++;
		rate->most_halvings = MAX(rate->most_halvings, rate->halvings);
		rate->cost_s /= 2;
	}
}

void pacer_fit_rates(struct pacer *pacer, double cpu_s, double seconds)
{
	if (!(pacer->max_overhead > 0))
		return;

	double base_s = fmax(cpu_s, LEAST_CORES * seconds);
	double allowed_s = pacer->max_overhead * base_s;
	double fixed_s = pacer_cost_s(pacer) - cost_of_rates_s(pacer);
	double room_s = fmax(allowed_s - fixed_s, LEAST_ROOM * allowed_s);

	vec_for_each(rate, &pacer->rates)
		rate->lowered_s += rate->halvings ? seconds : 0;
	pacer->spent_s += pacer_cost_s(pacer);
	pacer->base_s += base_s;
	if (fixed_s > allowed_s)
		pacer->excess_overhead = fmax(pacer->excess_overhead, fixed_s / base_s);
	pacer->debt_s = fmax(pacer->debt_s + cost_of_rates_s(pacer) - room_s, 0);
	room_s -= fmin(pacer->debt_s, room_s / 2);
	if (cost_of_rates_s(pacer) > room_s)
		lower_rates(pacer, room_s);
	else
		raise_rates(pacer, RAISING_ROOM * room_s);
}

void pacer_report(const struct pacer *pacer, struct profile *profile)
{
	vec_for_each(rate, &pacer->rates) {
		int factor = 1 << rate->most_halvings;

		if (factor == 1)
			continue;
		*vec_push(&profile->self_cost.lowered_rates) =
			(struct named_count){ profile_text(profile, rate->names.key), factor };
		if (rate->halvings == rate->most_halvings)
			profile_note(profile,
				     "To keep to --max-overhead %g%%, %s was reduced to 1 in %d.",
				     100 * pacer->max_overhead, rate->names.words, factor);
		else
			profile_note(profile,
				     "To keep to --max-overhead %g%%, %s was reduced for %.2g s, "
				     "at most to 1 in %d.",
				     100 * pacer->max_overhead, rate->names.words, rate->lowered_s,
				     factor);
	}
	if (pacer->excess_overhead > 0)
		profile_note(
			profile,
			"--max-overhead %g%% was not kept: following the target's switches and "
			"requests, which cannot be reduced, cost up to %.1f%%.",
			100 * pacer->max_overhead, 100 * pacer->excess_overhead);
	else if (pacer->spent_s > TOLERATED_EXCESS * pacer->max_overhead * pacer->base_s)
		profile_note(
			profile,
			"--max-overhead %g%% was not kept: the profile cost %.1f%%. Lower rates "
			"did not make up for its start, or for what is never sampled.",
			100 * pacer->max_overhead, 100 * pacer->spent_s / pacer->base_s);
}
