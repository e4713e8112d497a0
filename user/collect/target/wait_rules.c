#include "collect/target/wait_rules.h"

#include <string.h>

#include "util/units.h"

/* A sleep, and a pipeline's wait for its slowest stage, hold up nothing while others work. */
static bool yields_to_siblings(enum wait_reason reason)
{
	return reason == WAIT_SLEEP || reason == WAIT_PIPE;
}

static double active_s(const struct thread_row *row)
{
	__u64 ns = row->totals.running_ns + row->totals.runnable_ns;

	for (int reason = 0; reason < WAIT_REASONS; reason++)
		if (!yields_to_siblings(reason))
			ns += row->totals.wait_ns[ROLE_ASIDE][reason];
	return (double)ns / NS_PER_S;
}

struct wait_rules wait_rules_of(const struct thread_table *threads, const struct profile *profile)
{
	struct wait_rules rules = { .is_server = profile->requests.seen,
				    .window_s = profile->window.seconds };

	if (profile->target.kind == TARGET_SYSTEM)
		rules.machine = threads;

	thread_table_for_each(member, threads)
		vec_for_each(row, &member->threads) {
			rules.active_s += active_s(row);
			rules.is_server |= row->totals.serves; /* also one that never replies */
		}
	return rules;
}

static bool serves_requests(const struct thread_table *threads, const struct thread_row *row)
{
	const struct member *member =
		row ? thread_table_find(threads, row->totals.process_id) : NULL;

	return member && member->histogram.buckets.len;
}

bool wait_is_blocked(const struct wait_rules *rules, const struct thread_row *row,
		     enum wait_role role, enum wait_reason reason)
{
	if (role != ROLE_ASIDE)
		return role == ROLE_ON_PATH;
	if (reason == WAIT_DISK || reason == WAIT_PAGE_FAULT)
		return true;
	/* Most of a machine's daemons sleep, or wait on a pipe, for want of work. */
	if (rules->machine)
		return !yields_to_siblings(reason) && !serves_requests(rules->machine, row);
	if (rules->is_server)
		return false;
	if (!yields_to_siblings(reason))
		return true;
	return rules->active_s - (row ? active_s(row) : 0) < rules->window_s / 2;
}
