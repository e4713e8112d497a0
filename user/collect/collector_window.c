/* Opens the window, and keeps up with the target while it is open. */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>

#include "collect/collector.h"
#include "collect/kernel/procfs.h"
#include "util/alloc.h"
#include "util/clock.h"

#define TICK_NS (50 * NS_PER_MS)
#define TOTALS_TICK_NS (200 * NS_PER_MS) /* waking is much of what such a collector costs */
#define EXITS_PER_FOLD 128
#define SCAN_SHARE 0.02 /* of a core, however often tasks move between cgroups */

void collector_take_report(struct collector *collector, const struct thread_report *report,
			   enum pass pass)
{
	thread_table_meet(&collector->threads, report);
	if (pass == PASS_FIND && collector->opened_ns && !collector->options->totals_only &&
	    report->totals.tid == report->totals.pid)
		spaces_set_member(&collector->stacks.store.spaces, (pid_t)report->totals.pid,
				  !report->left_target);
	if (pass != PASS_FIND || report->left_target)
		intervals_take_thread(&collector->intervals, report, &collector->threads,
				      report->left_target);
	if (pass != PASS_CLOSE && !report->left_target)
		return;
	thread_table_add(&collector->threads, report, report->left_target);
	syscall_table_add_unfinished(&collector->syscalls, report);
}

int collector_visit_tasks(struct collector *collector, enum pass pass, struct error *err)
{
	collector->bpf->bss->task_control.pass = pass;

	int fd = bpf_iter_create(bpf_link__fd(collector->bpf->links.visit_tasks));
	AUTO_FCLOSE FILE *stream = fd < 0 ? NULL : must(fdopen(fd, "r"));
	VEC(struct thread_report) reports = { 0 };
	struct thread_report report;

	/* Read first and looked at later, so that the pass is over as soon as can be. */
	while (stream && fread(&report, sizeof(report), 1, stream) == 1)
		*vec_push(&reports) = report;

	int failure = !stream || ferror(stream) ? errno : 0;

	vec_for_each(each, &reports)
		collector_take_report(collector, each, pass);
	vec_free(&reports);
	if (failure)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot list the kernel's tasks: %s. Run with -v for libbpf's reason.",
			    strerror(failure));
	return 0;
}

void collector_sample_memory(struct collector *collector)
{
	struct pid_list living = { 0 };

	if (collector->options->totals_only)
		return;

	spaces_for_each_living(process, &collector->stacks.store.spaces)
		*vec_push(&living.pids) = process->pid;
	memory_watch_sample(collector->memory, &living, monotonic_ns());
	budgets_sample(&collector->budgets, &living, collector_command_pid(collector),
		       &collector->stacks.store.deepest, collector->profile->window.seconds > 0);
	vec_free(&living.pids);
}

int collector_start(struct collector *collector, struct error *err)
{
	struct profile *profile = collector->profile;

	if (!collector->target.program) /* which is still a copy of perfbpf */
		collector->denials = access_check(&collector->threads);
	collector->steal_at_start_s = procfs_steal_s();
	if (!collector->options->totals_only && syscall_table_start(&collector->syscalls, err))
		return -1;
	collector->opened_ns = collector->arrivals.checked_ns = monotonic_ns();
	profile->window.start_unix_s = (double)clock_ns(CLOCK_REALTIME) / NS_PER_S;
	counters_start(&collector->counters);
	if (collector_visit_tasks(collector, PASS_OPEN, err))
		return -1;
	profile->self_cost.startup_s =
		(double)(collector->opened_ns - collector->created_ns) / NS_PER_S;
	target_describe(&collector->target, profile);
	if (target_release(&collector->target, err))
		return -1;
	collector_sample_memory(collector);
	return 0;
}

static bool target_exited(const struct collector *collector)
{
	const struct target *target = &collector->target;
	bool empty = *(volatile __s64 *)&collector->bpf->bss->task_control.live_threads <= 0;

	if (target->scope == SCOPE_PROCESSES)
		return empty || target_command_exited(target);
	return target->scope == SCOPE_CGROUP && empty && target_cgroup_removed(target);
}

/* Returns when it will look again, if it has put that off. */
static __u64 follow_moves(struct collector *collector, __u64 now_ns)
{
	volatile bool *moved = &collector->bpf->bss->task_control.tasks_moved;
	struct error ignored; /* the window's last pass reports a lasting failure */

	if (!*moved)
		return NEVER_NS;
	if (now_ns < collector->next_scan_ns)
		return collector->next_scan_ns;

	__u64 cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	*moved = false;
	ring_buffer__consume(collector->exits); /* a task that left may be back */
	collector_visit_tasks(collector, PASS_FIND, &ignored);
	cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	collector->next_scan_ns = now_ns + (__u64)((double)cpu_ns / SCAN_SHARE);
	return NEVER_NS;
}

static void take_exits(struct collector *collector)
{
	ring_buffer__consume(collector->exits);
	if (collector->threads.exited_since_fold < EXITS_PER_FOLD)
		return;
	intervals_take_requests(&collector->intervals, collector->bpf);
	request_table_drain(&collector->requests, collector->bpf, &collector->threads, false);
	counters_drain(&collector->counters, &collector->threads);
	if (!collector->options->totals_only) {
		thread_table_fold(&collector->threads);
		return;
	}
	/* It gives no report, and the intervals have had these. */
	request_table_free(&collector->requests);
	thread_table_forget_exited(&collector->threads);
}

/* Returns false when a signal or wake_fd ended the wait. */
static bool wait_for_events(struct collector *collector, __u64 ns)
{
	const struct target *target = &collector->target;
	/* The two entries of the stacks take the place of wake_fd. */
	enum {
		EXITS,
		COMMAND,
		ALARMS,
		WAKE,
		STACKS = WAKE
	};
	struct pollfd events[STACKS + 2] = {
		[EXITS] = { .fd = ring_buffer__epoll_fd(collector->exits), .events = POLLIN },
		[COMMAND] = { .fd = target->program ? target->roots.items[0].pidfd : -1,
			      .events = POLLIN },
		[ALARMS] = { .fd = keeper_alarms_fd(&collector->keeper), .events = POLLIN },
		[WAKE] = { .fd = collector->options->wake_fd ?: -1, .events = POLLIN },
	};
	bool has_stacks = !collector->options->totals_only;
	__u64 longest_ns =
		has_stacks ? stacks_prepare_poll(&collector->stacks, events + STACKS) : ns;

	ns = MIN(ns, longest_ns);

	struct timespec timeout = timespec_of(ns);
	bool interrupted =
		ppoll(events, has_stacks ? ARRAY_LEN(events) : WAKE + 1, &timeout, NULL) < 0;

	if (has_stacks)
		stacks_consume(&collector->stacks, events + STACKS);
	return !interrupted && (has_stacks || !events[WAKE].revents);
}

static double busy_cores(const struct collector *collector)
{
	double samples = collector->timers.event
				 ? (double)collector->bpf->bss->sampler_control.stackless_samples
				 : (double)collector->stacks.cpu.count;

	return samples / collector->options->sample_hz / collector_elapsed_s(collector);
}

static __u64 step_heap(struct collector *collector, __u64 now_ns)
{
	/* A burst is scaled by the requests that are seen in it. */
	if (collector->options->heap == HEAP_MODE_SAMPLED &&
	    !timing_is_plain(&collector->timing, now_ns))
		return NEVER_NS;
	return heap_step(&collector->heap, busy_cores(collector), now_ns);
}

static __u64 step_details(struct collector *collector, __u64 now_ns)
{
	bool traced = tracers_present(&collector->tracers);

	if (traced)
		keeper_yield_to_tracer(&collector->keeper);
	heap_follow_outages(&collector->heap, traced, now_ns);

	__u64 syscalls_ns = syscall_table_step(&collector->syscalls, now_ns);
	__u64 heap_ns = step_heap(collector, now_ns);

	pauses_step(collector->pauses, traced);
	if (memory_watch_due(collector->memory, now_ns))
		collector_sample_memory(collector);
	return MIN(syscalls_ns, heap_ns);
}

static __u64 step_requests(struct collector *collector, __u64 now_ns)
{
	if (timing_is_sampled(&collector->timing))
		arrivals_rest(&collector->arrivals, collector->bpf, now_ns);
	else
		arrivals_step(&collector->arrivals, collector->bpf, now_ns);
	return collector->heap.bursts.pid ? NEVER_NS : timing_step(&collector->timing, now_ns);
}

/* Does what is due, and returns when more will be. */
static __u64 step_signals(struct collector *collector, __u64 now_ns)
{
	const struct collect_options *options = collector->options;
	__u64 details_ns = options->totals_only ? NEVER_NS : step_details(collector, now_ns);
	__u64 requests_ns = step_requests(collector, now_ns);
	__u64 scan_ns = follow_moves(collector, now_ns);
	__u64 timeline_ns =
		options->own_intervals ? NEVER_NS : collector_step_timeline(collector, now_ns);

	take_exits(collector);
	return MIN(MIN(details_ns, requests_ns), MIN(scan_ns, timeline_ns));
}

static bool can_go_on(struct collector *collector)
{
	outage_begin(&collector->outage, keeper_loss(&collector->keeper));
	return !target_exited(collector) &&
	       (collector->options->totals_only || !collector_lost_probes(collector));
}

bool collector_run(struct collector *collector, double seconds)
{
	__u64 now_ns = monotonic_ns(), end_ns = now_ns + (__u64)(seconds * NS_PER_S);
	__u64 tick_ns = collector->options->totals_only ? TOTALS_TICK_NS : TICK_NS;

	while (now_ns < end_ns && can_go_on(collector)) {
		__u64 wake_ns = step_signals(collector, now_ns);

		now_ns = monotonic_ns();
		wake_ns = MIN(MIN(wake_ns, end_ns), now_ns + tick_ns);
		if (wake_ns > now_ns && can_go_on(collector) &&
		    !wait_for_events(collector, wake_ns - now_ns))
			break;
		now_ns = monotonic_ns();
	}
	return can_go_on(collector);
}

const char *collector_lost_probes(const struct collector *collector)
{
	return collector->outage.first_ns ? outage_cause(&collector->outage) : NULL;
}

bool collector_is_traced(const struct collector *collector)
{
	return tracers_attached(collector->bpf);
}

enum request_source collector_source(const struct collector *collector)
{
	return collector->markers ? markers_source(collector->markers) : SOURCE_SOCKETS;
}

double collector_elapsed_s(const struct collector *collector)
{
	return (double)(monotonic_ns() - collector->opened_ns) / NS_PER_S;
}

pid_t collector_command_pid(const struct collector *collector)
{
	return collector->target.program ? collector->target.roots.items[0].pid : 0;
}
