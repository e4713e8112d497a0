/* Gives every moment of a thread one state, from the scheduler's tracepoints. */
#include "bpf/job/job.h"
#include "bpf/offcpu/counting.h"
#include "bpf/offcpu/queue.h"
#include "bpf/offcpu/uring.h"
#include "bpf/sched/own_stalls.h"
#include "bpf/sched/routine.h"
#include "bpf/task/ids.h"
#include "bpf/task/tracers.h"
#include "bpf/trace/trace.h"

#define LEAST_THROTTLING_NS (100 * NS_PER_US)

/* Too large for the stack of older kernels. Nothing interrupts the hook on switches. */
PER_CPU(struct snapshot_subject) subjects SEC(".maps");

static __always_inline void enter_state(struct thread *thread, __u32 was, __u32 becomes,
					__u64 now_ns)
{
	charge_state(thread, was, &thread->totals, now_ns);
	thread->since_ns = max_u64(thread->since_ns, now_ns);
	thread->state = becomes;
}

/* A runtime's own waits come and go while the program holds one of its own. */
static __always_inline bool waits_for_program_lock(const struct thread *thread)
{
	return thread->wait.reason == WAIT_LOCK && !thread->wait.parks &&
	       !construct_is_runtimes_own(thread->wait.construct);
}

/* Returns the part of the wait that is to be counted. */
static __always_inline __u64 book_wait(struct thread *thread, struct offcpu_interval *interval,
				       __u64 from_ns, __u64 now_ns)
{
	__u64 waited_ns = in_window_ns(from_ns, now_ns);

	interval->woken_ns = now_ns;
	describe_interval(interval, &thread->wait);
	interval->upstream_open = thread->wait.parks && process_awaits_upstream(thread);
	if (class_of_slot(thread->wait.slot) == CALL_EPOLL)
		thread->polled_ns = now_ns;
	thread->just_woken |= !construct_is_runtimes_own(thread->wait.construct);
	if (waits_for_program_lock(thread)) {
		thread->lock = thread->wait.object;
		thread->lock_work_seq = thread->work_seq;
		thread->locked_ns = now_ns;
		leave_queue(thread, now_ns);
	}
	charge_wait(thread, &thread->totals, waited_ns);
	return thread->reported ? 0 : waited_ns;
}

static __always_inline void note_wake(struct thread *thread, __u64 now_ns)
{
	thread->since_ns = max_u64(thread->since_ns, now_ns);
	thread->state = THREAD_RUNNABLE;
}

/* Returns the wait time that a sample of this wake would stand for, or 0 if none is due. */
__global __u64 end_wait(struct thread *thread, __u64 now_ns)
{
	if (!thread)
		return 0;

	__u64 waited_ns = book_wait(thread, interval_at(thread, thread->newest_interval),
				    thread->since_ns, now_ns);

	note_wake(thread, now_ns);
	return waited_ns ? count_wait(thread, waited_ns) : 0;
}

/* No hook saw the wake, which raced with the switch. */
__global int end_unseen_wait(struct thread *thread, __u64 now_ns)
{
	if (!thread || thread->state != THREAD_WAITING)
		return 0;
	if (thread->wait.reason == WAIT_PAGE_FAULT && !awaits_disk(thread) && probes_are_changing())
		end_own_stall(thread, now_ns);
	else
		end_wait(thread, now_ns);
	return 0;
}

/* Returns the part of the wait for the CPU that a quota caused. */
static __always_inline __u64 switch_in(struct thread *thread, __u64 now_ns)
{
	struct offcpu_interval *interval = interval_at(thread, thread->newest_interval);
	__u64 throttled_ns = 0;

	if (thread->state == THREAD_WAITING) {
		end_unseen_wait(thread, now_ns);
	} else if (!interval->woken_ns && interval->off_ns) {
		__u64 waited_ns = book_wait(thread, interval, interval->off_ns, thread->since_ns);

		if (waited_ns)
			add_to_batch(thread, waited_ns, now_ns);
	}
	if (interval->woken_ns != interval->off_ns)
		charge_syscall(thread->wait.slot, in_window_ns(interval->off_ns, now_ns));
	if (now_ns > thread->since_ns + LEAST_THROTTLING_NS && may_have_quota(thread)) {
		throttled_ns = throttled_until_refill(thread, now_ns);
		thread->totals.throttled_ns += throttled_ns;
		interval->throttled = min_u64(throttled_ns / THROTTLED_UNIT_NS, 0xffff);
	}
	interval->on_ns = now_ns;
	enter_state(thread, THREAD_RUNNABLE, THREAD_RUNNING, now_ns);
	return throttled_ns;
}

/* The thread leaves a CPU that no hook saw it get. The kernel's count tells when that was. */
__global int repair_switch_in(struct thread *thread, __u64 now_ns)
{
	if (!thread)
		return 0;

	__u64 ran_ns = bpf_get_current_task_btf()->se.sum_exec_runtime - thread->kernel_cpu_ns;

	tally(TALLY_MISSED_SWITCHES, 1);
	switch_in(thread, now_ns - min_u64(ran_ns, now_ns - thread->since_ns));
	return 0;
}

/*
 * The kernel dates a switch from the wake-up that caused it, several microseconds before the
 * tracepoint: a quarter of the CPU time of a server that sleeps at every request. A gap that the
 * edges cannot explain, such as steal time or a missed switch, is left for the check to find.
 */
static __always_inline void measure_edges(struct task_struct *task, struct thread *thread,
					  __u64 now_ns)
{
	__u64 kernel_cpu_ns = task->se.sum_exec_runtime;
	__s64 edge_ns = kernel_cpu_ns - thread->kernel_cpu_ns - (now_ns - thread->since_ns);

	thread->kernel_cpu_ns = kernel_cpu_ns;
	if (!window_is_open())
		return;
	thread->totals.switches++;
	if (is_edge(edge_ns))
		thread->totals.edge_ns += edge_ns;
}

/* Global, so that the verifier checks it once and not for every path that leads here. */
__global int classify_own_wait(struct thread *thread, __u32 task_state)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!thread)
		return 0;
	classify_wait(task, thread, task_state);
	return assign_cause(task, thread, true);
}

/* A wait that its waker must look into, or be charged for, is never brief. */
static __always_inline bool can_be_brief(const struct thread *thread, __u32 task_state)
{
	return !(task_state & TASK_UNINTERRUPTIBLE) && !thread->queue && !thread->wait.ring &&
	       !thread->vm.site && thread->wait.construct != CONSTRUCT_MONITOR;
}

static __always_inline void describe_wait(struct task_struct *task, struct thread *thread,
					  __u32 task_state)
{
	__u64 signature = signature_of_wait(task, thread, task_state);

	if (recall_wait(thread, signature))
		return;
	if (vm_control.any)
		describe_vm_wait(thread);
	else
		thread->vm.site = 0;
	classify_own_wait(thread, task_state);
	thread->brief_ns = 0;

	struct wait *wait = &thread->wait;
	const struct cause *cause = value_at(&causes, wait->cause);

	if (!cause)
		return;
	if (cause->is_helpers && !thread->totals.serves)
		thread->helping = thread->totals.serves = true;
	if (!can_be_brief(thread, task_state))
		return;
	thread->brief_ns = room_in_batch(thread, cause);
	wait->is_routine = !waits_for_program_lock(thread);
	wait->polls = class_of_slot(wait->slot) == CALL_EPOLL;
	wait->is_programs_own = !construct_is_runtimes_own(wait->construct);
	if (can_be_recalled(task, thread))
		remember_wait(thread, signature);
}

/* Returns whether the stack of the wait is wanted. */
__global int switch_out(struct thread *thread, __u32 task_state, __u64 now_ns)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!thread)
		return false;
	follow_tracer(task, thread);
	if (thread->state != THREAD_RUNNING)
		repair_switch_in(thread, now_ns);

	struct offcpu_interval *interval = begin_interval(thread, now_ns);

	measure_edges(task, thread, now_ns);
	if (task_state == TASK_RUNNING) {
		interval->woken_ns = now_ns;
		enter_state(thread, THREAD_RUNNING, THREAD_RUNNABLE, now_ns);
		return false;
	}
	describe_wait(task, thread, task_state);
	if (now_ns < syscall_burst.end_ns)
		charge_syscall(thread->wait.slot, syscall_cpu_ns(thread, now_ns));
	enter_state(thread, THREAD_RUNNING, THREAD_WAITING, now_ns);
	if (thread->wait.parks)
		trace_park(thread);
	return thread->wait.wants_stack;
}

/* The current task leaves the CPU to `thread`. */
__global int hand_over(struct thread *thread, __u32 from_task, __u64 now_ns)
{
	if (!thread)
		return 0;

	__u64 runnable_ns =
		thread->state == THREAD_RUNNABLE ? in_window_ns(thread->since_ns, now_ns) : 0;

	runnable_ns -= min_u64(runnable_ns, switch_in(thread, now_ns));
	if (from_task && settings.explain_waits)
		note_preemptor(thread, runnable_ns);
	return 0;
}

/* Not inline, or its large frame would count towards the deepest calls of the hook. */
static __noinline int take_wait_stack(void *ctx, struct thread *thread)
{
	struct snapshot_subject *subject = only_entry(&subjects);
	const struct cause *cause = value_at(&causes, thread->wait.cause);
	__u64 began_ns = bpf_ktime_get_ns();

	if (!subject)
		return 0;
	describe_subject_of_wait(subject, thread, SNAPSHOT_WAIT);
	subject->weight = cause ? cause->total_ns : 0;
	subject->mark = thread->wait.parks ? 0 : trace_mark(thread);
	take_snapshot(ctx, subject, LOSS_WAIT_STACKS);
	return end_work(COST_WAIT_STACKS, began_ns);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempt, struct task_struct *prev, struct task_struct *next,
	     unsigned int prev_state)
{
	struct thread *arriving = thread_of(next);
	__u64 now_ns = 0, run = 0;

	/* The kernel has already begun the next task's time slice, and so charges it for this. */
	if (arriving) {
		now_ns = bpf_ktime_get_ns();
		run = begin_run_by_chance(now_ns);
		if (!switch_in_routinely(arriving, now_ns))
			hand_over(arriving, prev->pid, now_ns);
	}

	struct thread *leaving = thread_of(prev);

	if (!leaving) {
		if (can_have_heirs() && prev->ptrace)
			outsider_is_traced(prev);
		if (!now_ns && prev->pid && settings.explain_waits)
			note_later_preemptor();
		return end_timed_run(COST_SWITCHES, run);
	}
	now_ns = now_ns ?: bpf_ktime_get_ns();

	/* A preempted task keeps whatever state it had set. */
	__u32 state = prev_state & -(__u32)!preempt;
	bool wants_stack = false;

	if (!switch_out_routinely(prev, leaving, state, now_ns)) {
		if (prev_state & TASK_DEAD)
			return retire_thread(prev, leaving, now_ns, false);
		wants_stack = switch_out(leaving, state, now_ns);
	}
	/* A wake can begin before the switch is traced. That wait has no length, but it counts. */
	if (state != TASK_RUNNING && !(*(volatile unsigned int *)&prev->__state & ~TASK_WAKING))
		end_unseen_wait(leaving, now_ns + 1);
	if (wants_stack)
		take_wait_stack(ctx, leaving);
	return end_timed_run(COST_SWITCHES, run);
}

/* An interrupt wakes tasks in the name of whatever it interrupted; these calls do it themselves. */
static __always_inline bool wakes_deliberately(struct task_struct *task)
{
	enum call_class class = class_of_task(task);

	return class == CALL_FUTEX || (class >= CALL_WRITE && class <= CALL_SENDMMSG) ||
	       class == CALL_SIGNAL || class == CALL_FILE_LOCK;
}

static __always_inline struct thread *deliberate_waker(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *waker = thread_of(task);

	return waker && wakes_deliberately(task) ? waker : NULL;
}

/* A request passes to the thread that its holder wakes, and back when that one answers. */
static __always_inline void pass_work(struct thread *waker, struct thread *woken, __u64 now_ns)
{
	/* An executor that never runs dry is never woken, so only the end of a job shows it. */
	bool completes_future = woken->wait.construct == CONSTRUCT_CONDITION &&
				has_request(woken) && requests_held(waker) <= 0;
	bool hands_back = (waker->helped == woken->key || completes_future) &&
			  !woken->wait.is_mutex && woken->wait.reason != WAIT_DISK;

	if (woken->wait.parks) {
		woken->helping = has_request(waker);
		woken->helped = woken->helping ? waker->key : 0;
	} else if (hands_back) {
		woken->wait.role = ROLE_FOR_WORK;
		woken->wait.parks = true;
	} else {
		return;
	}
	interval_at(woken, woken->newest_interval)->helper = waker->key;
	woken->last_helper = waker->key;
	woken->last_helped_ns = now_ns;
	if (trace_settings.enabled)
		trace_wake(waker, woken);
}

/* What the end of a wait tells about it. */
__global int learn_from_waker(struct thread *waker, struct thread *woken, __u64 now_ns)
{
	if (!waker || !woken)
		return 0;
	/* A poll with a request in hand that a sibling's signal ends: a latch of PostgreSQL. */
	if (woken->wait.reason == WAIT_OTHER && woken->wait.role == ROLE_ON_PATH &&
	    class_of_task(bpf_get_current_task_btf()) == CALL_SIGNAL) {
		woken->wait.reason = WAIT_LOCK;
		woken->wait.is_routine = false;
	}
	pass_work(waker, woken, now_ns);
	if (waits_for_program_lock(woken))
		count_hold(waker, woken, now_ns);
	return 0;
}

/* A task that an interrupt merely landed on is none of our business. */
static __always_inline bool may_have_ended(struct task_struct *task, enum wait_reason reason,
					   bool in_target)
{
	enum call_class class = class_of_task(task);

	if (reason == WAIT_DISK || reason == WAIT_SLEEP || reason == WAIT_PAGE_FAULT)
		return false;
	if (in_target)
		return syscall_of(user_registers(task)) >= 0;
	return wakes_deliberately(task) || class_reads(class);
}

/* Fills in who the current task is. False if its stack is of no interest. */
__global int describe_waker(struct snapshot_subject *subject, struct thread *woken)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!subject || !woken)
		return false;
	subject->in_target = thread_of(task);
	subject->process_id = process_id_of(task);
	subject->tid = visible_id(task);
	subject->kernel_only =
		!subject->tid || !may_have_ended(task, woken->wait.reason, subject->in_target);
	return woken->wait.role != ROLE_FOR_WORK || (subject->in_target && !subject->kernel_only);
}

/* A file's lock also goes with a close or an exit. User space tells a signal by its stack. */
static __always_inline bool may_release(const struct thread *woken)
{
	return woken->wait.object_kind == OBJECT_FILE ||
	       class_of_task(bpf_get_current_task_btf()) == CALL_FUTEX;
}

static __always_inline int end_long_wait(void *ctx, struct task_struct *task, struct thread *thread,
					 __u64 now_ns)
{
	__u64 began_ns = thread->since_ns;

	if (is_own_stall(task, thread)) {
		end_own_stall(thread, now_ns);
		return 0;
	}

	if (thread->vm.site)
		reclassify_wait(thread);

	struct thread *waker = deliberate_waker();
	struct release release = { 0 };
	bool queued = thread->queue;

	if (thread->wait.construct == CONSTRUCT_MONITOR)
		thread->vm.wanted_since_ns = waker ? 0 : thread->vm.wanted_since_ns ?: began_ns;
	if (waker)
		learn_from_waker(waker, thread, now_ns);
	if (thread->wait.ring && learn_from_ring(thread))
		reassign_cause(thread);
	if (queued && may_release(thread))
		charge_holder(thread, &release, now_ns);

	__u64 weight_ns = end_wait(thread, now_ns);

	if (!weight_ns && !release.blame_ns)
		return 0;

	struct snapshot_subject subject = { .kind = SNAPSHOT_WAKE,
					    .cause = thread->wait.cause,
					    .weight = weight_ns,
					    .blame_ns = queued ? release.blame_ns : weight_ns,
					    .hold_ns = queued ? release.hold_ns : now_ns - began_ns,
					    .waiter_tid = thread->totals.tid,
					    .queued = queued };

	if (!claim_wake_sample(&subject, now_ns) || !describe_waker(&subject, thread))
		return 0;
	if (queued && release.hold_ns)
		waker = current_thread();
	sum_waker_time(waker, &subject, now_ns - subject.hold_ns, now_ns);
	take_snapshot(ctx, &subject, LOSS_WAIT_STACKS);
	return end_work(COST_WAIT_STACKS, now_ns);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (!thread || thread->state != THREAD_WAITING)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns(), run = begin_run_by_chance(now_ns);

	if (follows_job && thread->wait.reason == WAIT_PIPE)
		note_pipe_peer(thread, now_ns);
	if (now_ns - thread->since_ns < thread->brief_ns) {
		struct thread *waker = deliberate_waker();

		if (waker)
			learn_from_waker(waker, thread, now_ns);
		note_wake(thread, now_ns);
	} else {
		end_long_wait(ctx, task, thread, now_ns);
	}
	/* Also an outsider's run: the thread pays to get back the cache line that it wrote. */
	return end_timed_run(COST_SWITCHES, run);
}
