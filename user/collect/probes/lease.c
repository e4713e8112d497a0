#include "collect/probes/lease.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/clock.h"

/* A bare futex, since a process that is killed inside a pthread lock would leave it locked. */
void lease_end(struct lease *lease, uint64_t at_ns)
{
	uint64_t unset = 0;

	atomic_compare_exchange_strong(&lease->ended_ns, &unset, at_ns);
	lease->active = false;
	syscall(SYS_futex, &lease->active, FUTEX_WAKE, INT_MAX, NULL);
}

bool lease_is_running(struct lease *lease, uint64_t now_ns)
{
	uint64_t until_ns = lease->until_ns;

	if (lease->active && now_ns >= until_ns)
		lease_end(lease, until_ns);
	return lease->active;
}

void lease_yield_to_tracer(struct lease *lease)
{
	if (!lease->active || !lease->has_uprobes)
		return;
	lease->ended_by_tracer = true;
	lease_end(lease, monotonic_ns());
}

bool lease_wait(struct lease *lease, uint64_t ns)
{
	const struct timespec timeout = timespec_of(ns);

	syscall(SYS_futex, &lease->active, FUTEX_WAIT, true, ns == NEVER_NS ? NULL : &timeout);
	return lease->active;
}
