/*
 * Decides when, and how often, anything that costs may run. A signal states what it wants and what
 * it has spent; the random gaps, the back-off and the rates come from here.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "profile/profile.h"
#include "util/units.h"

/* A token bucket, in any unit: work may go on while its debt is within the credit. */
struct allowance {
	double per_s, credit;
	bool saves; /* what a quiet time leaves unspent can be spent later */
	double debt;
	uint64_t earned_until_ns;
};

/* In ns of perfbpf's own CPU time. With a head start it saves; without, each run earns a rest. */
#define CPU_ALLOWANCE(share_of_core, head_start_ns)                                                \
	((struct allowance){ .per_s = NS_PER_S * (share_of_core),                                  \
			     .credit = (head_start_ns),                                            \
			     .saves = (head_start_ns) > 0 })

/* Adds what was earned since the last call. Returns how long the work must wait, or 0. */
uint64_t allowance_wait_ns(struct allowance *allowance, uint64_t now_ns);
void allowance_spend(struct allowance *allowance, double amount);
/* Spends the CPU time since thread_cpu_ns() gave `began_ns`. */
void allowance_spend_cpu(struct allowance *allowance, uint64_t began_ns);
/* The ns a second that keep to `share` of a target's CPU time. Even an idle target earns some. */
double overhead_ns_per_s(double share, double busy_cores);

/* Hooks that are on only for short times, at moments that no rhythm of the target's can avoid. */
struct bursts {
	uint64_t length_ns;
	/*
	 * How far a gap may differ from the mean, as a share of it. With 0, each period has exactly
	 * one burst, which can therefore stand for it.
	 */
	double spread;
	uint64_t period_ns, period_end_ns; /* of the last plan */
};

/* Returns when the next burst begins, for one in `period_ns` from `from_ns` on. */
uint64_t bursts_plan(struct bursts *bursts, uint64_t from_ns, uint64_t period_ns);
/* Sets the length at which a burst would cost what is `affordable`, judging by the last one. */
void bursts_fit(struct bursts *bursts, uint64_t lasted_ns, double cost, double affordable,
		uint64_t longest_ns);

/* A random value that differs from `mean` by at most that share of it. */
double jitter(double mean, double spread);
/* The delay that follows one of `last_ns`, which is 0 at first. */
uint64_t backoff_ns(uint64_t last_ns, uint64_t first_ns, uint64_t longest_ns);

#define MOST_HALVINGS 10

/* How often to halve `amount` for it to be at most `most`. It stays at `before` while that is near.
 */
unsigned int halvings_to_fit(double amount, double most, unsigned int before);

/* The names of a rate that --max-overhead may lower: its key in the profile, and for a sentence. */
struct rate_names {
	const char *key, *words;
};

struct rate {
	struct rate_names names; /* NULL if it cannot be lowered */
	double cost_s;		 /* added to the target's CPU time in the last reading */
	unsigned int halvings, most_halvings; /* now, and ever */
	double lowered_s;		      /* for how long it has had any */
};

/* All zeroes but for the limit is a new one. */
struct pacer {
	double max_overhead;	/* a share of the target's CPU time; 0 for no limit */
	VEC(struct rate) rates; /* one for each signal */
	double spent_s,
		base_s; /* so far: the cost, and the CPU time that the limit is a share of */
	double debt_s;	/* spent beyond the limit, and not yet made up for */
	double excess_overhead; /* the highest of what no rate lowers, if that passed the limit */
};

double pacer_cost_s(const struct pacer *pacer);
/*
 * Sets the rates at which an interval like the last would keep to the limit. The costliest are
 * halved first, and one that has room again is doubled.
 */
void pacer_fit_rates(struct pacer *pacer, double cpu_s, double seconds);
/* Says what was lowered. */
void pacer_report(const struct pacer *pacer, struct profile *profile);
