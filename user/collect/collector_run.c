/* Opens the window, and runs its loop. */
#include <sys/param.h>

#include "collect/collector_read.h"
#include "collect/members.h"
#include "util/clock.h"

#define LONGEST_WAIT_NS (200 * NS_PER_MS) /* waking is much of what `top` and `serve` cost */

/* Does what is due, and returns when more will be. */
static uint64_t step(struct collector *collector)
{
	struct window *window = &collector->window;
	uint64_t next_ns = NEVER_NS;

	window->traced = tracers_present(&collector->tracers);
	if (window->traced) {
		keeper_yield_to_tracer(&window->keeper);
		window_check_probes(window);
	}
	for_each_signal(each, collector, step) {
		uint64_t due_ns = each->signal->step(each, monotonic_ns());

		next_ns = MIN(next_ns, due_ns);
	}

	uint64_t members_ns = members_step(collector, monotonic_ns());
	uint64_t interval_ns = collector_step_intervals(collector, monotonic_ns());

	return MIN(next_ns, MIN(members_ns, interval_ns));
}

int collector_start(struct collector *collector, struct error *err)
{
	struct window *window = &collector->window;
	struct profile *profile = collector->profile;

	if (!window->target.program) /* which is still a copy of perfbpf */
		window->denials = access_check(&window->threads);
	for_each_signal(each, collector, start)
		if (each->signal->start(each, err))
			return -1;
	window->opened_ns = monotonic_ns();
	profile->window.start_unix_s = (double)clock_ns(CLOCK_REALTIME) / NS_PER_S;
	if (members_visit(collector, PASS_OPEN, err))
		return -1;
	profile->self_cost.startup_s =
		(double)(window->opened_ns - collector->created_ns) / NS_PER_S;
	target_describe(&window->target, profile);
	if (target_release(&window->target, err))
		return -1;
	step(collector);
	return 0;
}

static bool target_exited(const struct window *window)
{
	const struct target *target = &window->target;
	bool empty = *(volatile __s64 *)&window->bpf->bss->task_control.live_threads <= 0;

	if (target->scope == SCOPE_PROCESSES)
		return empty || target_command_exited(target);
	return target->scope == SCOPE_CGROUP && empty && target_cgroup_removed(target);
}

static bool can_go_on(struct window *window)
{
	window_check_probes(window);
	return !target_exited(window) && (window->endless || !window->outage.first_ns);
}

/* Returns false when a signal handler or wake_fd ended the wait. */
static bool wait_for_events(struct collector *collector, uint64_t ns)
{
	struct window *window = &collector->window;
	struct pollfd *events = window->polled.items;
	struct timespec timeout = timespec_of(MIN(ns, LONGEST_WAIT_NS));

	events[collector->alarms_index].fd = keeper_alarms_fd(&window->keeper);
	return ppoll(events, window->polled.len, &timeout, NULL) >= 0 &&
	       !events[collector->wake_index].revents;
}

bool collector_run(struct collector *collector, double seconds)
{
	uint64_t now_ns = monotonic_ns(), end_ns = now_ns + (uint64_t)(seconds * NS_PER_S);

	for (; now_ns < end_ns && can_go_on(&collector->window); now_ns = monotonic_ns()) {
		uint64_t due_ns = step(collector), wake_ns = MIN(due_ns, end_ns);

		now_ns = monotonic_ns();
		if (wake_ns > now_ns && can_go_on(&collector->window) &&
		    !wait_for_events(collector, wake_ns - now_ns))
			break;
	}
	return can_go_on(&collector->window);
}

bool collector_is_traced(const struct collector *collector)
{
	return tracers_attached(collector->window.bpf);
}

double collector_elapsed_s(const struct collector *collector)
{
	return window_elapsed_s(&collector->window);
}

pid_t collector_command_pid(const struct collector *collector)
{
	return target_command_pid(&collector->window.target);
}
