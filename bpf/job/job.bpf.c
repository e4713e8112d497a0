/* Tells user space of each fork, exec and exit, in one ring so that they keep their order. */
#include "bpf/job/job.h"

#define WAKE_READER_BYTES (256 * 1024)
#define BUSY_NS (20 * NS_PER_MS)

const volatile bool follows_job = false;

/* User space gives it its size when it is needed. */
RING_BUFFER(4096) job_events SEC(".maps");
PER_CPU(struct job_exec) job_scratch SEC(".maps");

static __always_inline int send(void *event, __u64 size)
{
	bool filling = bpf_ringbuf_query(&job_events, BPF_RB_AVAIL_DATA) > WAKE_READER_BYTES;

	if (bpf_ringbuf_output(&job_events, event, size,
			       filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP))
		count_loss(LOSS_JOB_EVENTS, 1);
	return 0;
}

static __always_inline void fill_times(struct job_times *times, const struct thread_totals *totals,
				       __u64 cpu_ns)
{
	times->cpu_ns = cpu_ns;
	times->runnable_ns = totals->runnable_ns;
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		times->wait_ns[reason] = totals->wait_ns[ROLE_FOR_WORK][reason] +
					 totals->wait_ns[ROLE_ASIDE][reason] +
					 totals->wait_ns[ROLE_ON_PATH][reason];
}

int send_job_fork(struct thread *parent, struct thread *child, __u64 now_ns)
{
	if (!parent || !child || parent->totals.process_id == child->totals.process_id)
		return 0;

	struct job_event event = { .at_ns = now_ns,
				   .process_id = child->totals.process_id,
				   .other_id = parent->totals.process_id,
				   .kind = JOB_FORK };

	return send(&event, sizeof(event));
}

int send_job_end(struct thread *thread, struct thread_report *report, __u64 now_ns)
{
	if (!thread || !report)
		return 0;

	struct job_event event = { .at_ns = thread->job.exit_ns ?: now_ns,
				   .process_id = thread->totals.process_id,
				   .other_id = thread->job.pipe_peer,
				   .kind = JOB_THREAD_END,
				   .process_exited = report->process_exited,
				   .parent_busy = thread->job.parent_busy };

	fill_times(&event.times, &report->totals, report->kernel.cpu_ns);
	return send(&event, sizeof(event));
}

/* A majority vote, in which each waker has as many votes as the wait that it ends was long. */
int note_pipe_peer(struct thread *woken, __u64 now_ns)
{
	const struct thread *waker = current_thread();

	if (!woken || !waker || waker->totals.process_id == woken->totals.process_id)
		return 0;

	struct thread_job *job = &woken->job;
	__u64 ns = in_window_ns(woken->since_ns, now_ns);

	if (job->pipe_peer == waker->totals.process_id) {
		job->lead_ns += ns;
	} else if (job->lead_ns >= ns) {
		job->lead_ns -= ns;
	} else {
		job->pipe_peer = waker->totals.process_id;
		job->lead_ns = ns - job->lead_ns;
	}
	return 0;
}

/* The kernel has just written the arguments, so their pages are there. */
SEC("?tp_btf/sched_process_exec")
int BPF_PROG(on_job_exec, struct task_struct *task, int old_pid, struct linux_binprm *program)
{
	struct thread *thread = thread_of(task);
	struct job_exec *exec = only_entry(&job_scratch);

	if (!thread || !exec || !window_is_open())
		return 0;

	__u64 start = task->mm->arg_start, all = task->mm->arg_end - start;
	__u64 size = bounded(min_u64(all, JOB_ARGUMENTS_BYTES), JOB_ARGUMENTS_BYTES + 1);

	exec->event.at_ns = bpf_ktime_get_ns();
	exec->event.process_id = thread->totals.process_id;
	exec->event.kind = JOB_EXEC;
	fill_times(&exec->event.times, &thread->totals,
		   task->se.sum_exec_runtime - thread->kernel_base.cpu_ns);
	bpf_probe_read_kernel_str(exec->path, sizeof(exec->path), program->filename);
	if (bpf_probe_read_user(exec->arguments, size, (const void *)start))
		size = 0;
	exec->is_cut = size < all;
	return send(exec,
		    offsetof(struct job_exec, arguments) + bounded(size, JOB_ARGUMENTS_BYTES + 1));
}

/* On a CPU, since its last wait that was no preemption, as far as its history reaches. */
__global __u64 run_without_waiting_ns(struct thread *thread, __u64 now_ns)
{
	if (!thread || thread->state == THREAD_WAITING)
		return 0;

	__u64 ns = thread->state == THREAD_RUNNING ? in_window_ns(thread->since_ns, now_ns) : 0;

	for (__u32 age = 0; age < OFFCPU_HISTORY - 1; age++) {
		const struct offcpu_interval *later =
			interval_at(thread, thread->newest_interval - age);
		__u64 on_ns = interval_at(thread, thread->newest_interval - age - 1)->on_ns;

		if (later->woken_ns != later->off_ns || !on_ns || on_ns > later->off_ns)
			break;
		ns += later->off_ns - on_ns;
	}
	return ns;
}

/* Its last switch can come long after its parent has reaped it and gone on. This comes before. */
SEC("?tp_btf/sched_process_exit")
int BPF_PROG(on_job_exit, struct task_struct *task)
{
	struct thread *thread = thread_of(task);

	if (!thread)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();

	thread->job.exit_ns = now_ns;
	thread->job.parent_busy =
		run_without_waiting_ns(thread_of(task->real_parent), now_ns) >= BUSY_NS;
	return 0;
}
