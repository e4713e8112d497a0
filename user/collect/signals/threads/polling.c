/*
 * With SQPOLL, a kernel thread of the target spins on an io_uring's queues. It also does the ring's
 * reads and writes, so to the scheduler hooks it holds the requests and computes all the while.
 */
#include <math.h>

#include "collect/window/signal.h"
#include "profile/stacks.h"
#include "util/prefix.h"

#define POLLER "iou-sqp-"
#define LEAST_SAMPLES 5
#define MOSTLY 0.5

/* Where the time that a request spent beside a running poller really went, as shares. */
struct meanwhile {
	double disk, runtime;
};

static bool passes(const struct profile *profile, const struct stack *stack,
		   const char *const *prefixes)
{
	for (; *prefixes; prefixes++)
		if (vec_find(index, &stack->frames,
			     after_prefix(profile->frames.items[*index].function, *prefixes)))
			return true;
	return false;
}

/* Of its CPU time. NAN if its samples are too few, or have no names. */
static double spinning_share(const struct profile *profile, const struct thread *thread)
{
	static const char *const loop[] = { "io_sq_thread", NULL };
	static const char *const work[] = { "io_submit_sqes", "io_issue_sqe", "io_handle_tw_list",
					    "handle_tw_list", NULL };
	double samples = 0, working = 0;

	vec_for_each(sample, &profile->cpu_profile.samples) {
		const struct stack *stack = &profile->stacks.items[sample->stack];

		if (sample->tid != thread->tid || !passes(profile, stack, loop))
			continue;
		samples += (double)sample->count;
		working += passes(profile, stack, work) ? (double)sample->count : 0;
	}
	return samples >= LEAST_SAMPLES ? 1 - working / samples : NAN;
}

static double awake_ms(const double *phase_ms)
{
	return phase_ms[PHASE_RUNNING] + phase_ms[PHASE_RUNNABLE];
}

/* Returns the time that went to the disk. */
static double move_time(double *phase_ms, struct meanwhile meanwhile)
{
	double ms = awake_ms(phase_ms), kept = 1 - meanwhile.disk - meanwhile.runtime;

	phase_ms[PHASE_RUNNING] *= kept;
	phase_ms[PHASE_RUNNABLE] *= kept;
	phase_ms[WAIT_DISK] += ms * meanwhile.disk;
	phase_ms[PHASE_RUNTIME] += ms * meanwhile.runtime;
	return ms * meanwhile.disk;
}

/* `held_s` is for how long the pollers can have had a request. */
static struct meanwhile meanwhile_of(const struct process *process, double held_s)
{
	double working_s = 0, disk_s = 0;

	vec_for_each(thread, &process->threads) {
		const struct time_split *time = &thread->time;

		if (time->on_cpu_s > 0)
			working_s += (time->on_cpu_s + time->runnable_s) *
				     (1 - fmax(thread->polling_s, 0) / time->on_cpu_s);
		disk_s = fmax(disk_s, time->blocked_by_s[WAIT_DISK]);
	}

	double waiting = 1 - fmin(working_s / held_s, 1), disk = fmin(disk_s / held_s, waiting);

	return (struct meanwhile){ disk, waiting - disk };
}

/* Returns the time of all its requests that is now in each of the two. */
static struct meanwhile correct_process(struct process *process)
{
	struct process_requests *requests = &process->requests;
	double total_ms = awake_ms(requests->split_ms) * (double)requests->count, awake_s = 0;

	vec_for_each(thread, &process->threads) {
		if (!thread->serves || !(thread->polling_s > MOSTLY * thread->time.on_cpu_s))
			continue;
		awake_s += thread->time.on_cpu_s + thread->time.runnable_s;
		thread->serves = false; /* it is no bottleneck, however busy it looks */
	}
	if (!(awake_s > 0) || !requests->seen || !(total_ms > 0))
		return (struct meanwhile){ 0 };

	struct meanwhile shares = meanwhile_of(process, fmin(total_ms / MS_PER_S, awake_s));

	move_time(requests->split_ms, shares);
	return (struct meanwhile){ shares.disk * total_ms, shares.runtime * total_ms };
}

static void correct_requests(struct profile *profile, struct meanwhile shares)
{
	struct requests *requests = &profile->requests;
	const struct wait *disk =
		vec_find(wait, &profile->waits,
			 wait->reason == WAIT_DISK && text_is(wait->syscall, "io_uring_enter"));

	vec_for_each(bucket, &requests->histogram.buckets) {
		struct wait_part part = { disk ? disk - profile->waits.items : NO_WAIT,
					  bucket->from_ms, move_time(bucket->queued_ms, shares),
					  move_time(bucket->served_ms, shares) };

		if (disk)
			*vec_push(&requests->waits) = part;
	}
	vec_for_each(slow, &requests->slowest) {
		move_time(slow->queued_ms, shares);
		move_time(slow->served_ms, shares);
	}
}

static void measure(struct profile *profile, struct thread *thread)
{
	thread->polling_s = thread->time.on_cpu_s * spinning_share(profile, thread);
	if (isnan(thread->polling_s))
		profile_unavailable(profile, "processes.threads.polling_s",
				    "io_uring's polling thread has too few CPU samples with names");
}

static void read_polling(struct signal_instance *self, struct reading *reading)
{
	struct profile *profile = reading->profile;
	struct meanwhile moved_ms = { 0 };
	double polling_s = 0, all_ms = 0;

	if (!self->window->features.socket_tracepoints &&
	    vec_find(wait, &profile->waits, text_is(wait->syscall, "io_uring_enter")))
		profile_note(profile,
			     "It uses io_uring. Before Linux 6.3, requests that it reads or "
			     "answers that way are not seen, and are missing from X, D and R.");
	vec_for_each(process, &profile->processes) {
		vec_for_each(thread, &process->threads) {
			if (after_prefix(thread->name, POLLER))
				measure(profile, thread);
			polling_s += fmax(thread->polling_s, 0);
		}
		if (process->requests.seen)
			all_ms += fmax(awake_ms(process->requests.split_ms), 0) *
				  (double)process->requests.count;

		struct meanwhile ms = correct_process(process);

		moved_ms.disk += ms.disk;
		moved_ms.runtime += ms.runtime;
	}
	if (moved_ms.disk + moved_ms.runtime > 0)
		correct_requests(profile, (struct meanwhile){ moved_ms.disk / all_ms,
							      moved_ms.runtime / all_ms });
	if (polling_s > 0)
		profile_note(
			profile,
			"io_uring's polling thread (iou-sqp, SQPOLL) spins for %.0f%% of the CPU "
			"time. U and D include that; the verdict does not.",
			100 * polling_s / profile->cpu.seconds);
}

const struct signal polling_signal = {
	.read = read_polling,
};
