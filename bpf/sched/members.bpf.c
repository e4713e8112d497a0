/* Which tasks are the target, the edges of the window, and each thread's final report. */
#include "bpf/job/job.h"
#include "bpf/offcpu/counting.h"
#include "bpf/offcpu/queue.h"
#include "bpf/request/sampling.h"
#include "bpf/sched/states.h"
#include "bpf/task/cgroups.h"
#include "bpf/task/ids.h"
#include "bpf/task/tracers.h"

#define MAX_ANCESTORS 256
#define WAKE_READER_BYTES (128 * 1024)

/* Threads' last reports. A shorter record only wakes the reader. */
RING_BUFFER(1024 * 1024) exits SEC(".maps");

/* The processes that the user named. Consulted only before the window opens. */
MAP(HASH, __u32, __u8, 1024) roots SEC(".maps");

MAP(ARRAY, __u32, struct thread_report, 1) report_scratch SEC(".maps");

static __always_inline void note_own_identity(void)
{
	struct task_struct *self = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(self, thread_pid);
	__u32 level = BPF_CORE_READ(pid, level);
	struct upid *upid = upid_at(pid, level);

	task_control.own_program = (__u64)BPF_CORE_READ(self, mm, exe_file);
	task_control.pid_level = level;
	task_control.pid_namespace = (__u64)BPF_CORE_READ(upid, ns);
}

static __always_inline struct kernel_counts kernel_counts_of(struct task_struct *task)
{
	struct kernel_counts counts = { .cpu_ns = task->se.sum_exec_runtime,
					.minor_faults = task->min_flt,
					.major_faults = task->maj_flt,
					.migrations = task->se.nr_migrations };

	if (bpf_core_field_exists(task->ioac.syscr)) {
		counts.reads = task->ioac.syscr;
		counts.writes = task->ioac.syscw;
	}
	return counts;
}

/* For a target that is a cgroup or the machine. */
static __always_inline bool in_scope(struct task_struct *task)
{
	__u32 pid = visible_id(task->group_leader);

	return pid && pid != task_settings.own_pid &&
	       (__u64)BPF_CORE_READ(task, mm, exe_file) != task_control.own_program &&
	       (task_settings.scope == SCOPE_SYSTEM || in_target_cgroup(address_of(task)));
}

static __always_inline struct thread *adopt(struct task_struct *task, __u64 now_ns)
{
	__u64 key = address_of(task);
	struct thread *thread = table_add(threads, key, LOSS_THREADS);

	if (!thread)
		return NULL;
	if (__sync_val_compare_and_swap(&thread->key, 0, key))
		return NULL; /* the iterator and the fork hook both saw it */
	atomic_add(&task_control.live_threads, 1);
	thread->since_ns = now_ns;
	thread->kernel_base = kernel_counts_of(task);
	thread->kernel_cpu_ns = thread->kernel_base.cpu_ns;
	thread->wait.slot = SLOT_NONE;
	thread->quota_jiffy = this_jiffy() - QUOTA_JIFFIES;
	thread->totals.tid = visible_id(task);
	thread->totals.process_id = process_id_of(task);
	thread->totals.pid = thread->totals.process_id >> 32;
	thread->totals.inner_pid = inner_id(task->group_leader);
	return thread;
}

/* User space can read a process's cgroups only while it lives. */
static __always_inline void announce_move(void)
{
	__u64 doorbell = 0;

	if (task_control.tasks_moved)
		return;
	task_control.tasks_moved = true;
	bpf_ringbuf_output(&exits, &doorbell, sizeof(doorbell), BPF_RB_FORCE_WAKEUP);
}

static __always_inline bool joins_at_birth(struct task_struct *parent, struct task_struct *child)
{
	if (task_settings.scope != SCOPE_PROCESSES)
		return in_scope(child);
	return thread_of(parent) && (child->tgid == parent->tgid || task_settings.follow_children);
}

static __always_inline int take_birth(struct task_struct *parent, struct task_struct *child)
{
	if (window_has_closed())
		return 0;

	bool joins = joins_at_birth(parent, child);
	/* With CLONE_INTO_CGROUP. User space counts on hearing that a member's child has left. */
	bool born_outside = !joins && task_settings.scope == SCOPE_CGROUP && thread_of(parent);

	if (!joins && can_have_heirs() && (thread_of(parent) || is_heir(parent)))
		add_heir(child);
	if (!joins && !born_outside)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();
	struct thread *thread = adopt(child, now_ns);

	if (!thread)
		return 0;
	if (born_outside)
		return retire_thread(child, thread, now_ns, true);

	struct offcpu_interval *birth = begin_interval(thread, now_ns);

	birth->woken_ns = now_ns;
	birth->helper = (__u64)parent;
	thread->state = THREAD_RUNNABLE;
	if (child->cgroups != parent->cgroups || !thread_of(parent))
		announce_move();
	if (follows_job)
		send_job_fork(thread_of(parent), thread, now_ns);
	return 0;
}

SEC("tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	return take_birth(parent, child);
}

/* The threads that io_uring makes pass no fork tracepoint. */
SEC("tp_btf/task_newtask")
int BPF_PROG(on_new_task, struct task_struct *child)
{
	return child->flags & PF_IO_WORKER ? take_birth(bpf_get_current_task_btf(), child) : 0;
}

struct ancestry {
	struct task_struct *task;
	bool in_target;
};

static long visit_ancestor(__u32 depth, struct ancestry *ancestry)
{
	struct task_struct *task = ancestry->task;
	__u32 pid = visible_id(BPF_CORE_READ(task, group_leader));

	ancestry->in_target = bpf_map_lookup_elem(&roots, &pid);
	ancestry->task = BPF_CORE_READ(task, real_parent);
	return stop_if(ancestry->in_target || !pid || !task_settings.follow_children);
}

/* Once the window is open, a root's pid may have been reused. */
static __always_inline bool belongs(struct task_struct *task)
{
	struct ancestry ancestry = { .task = BPF_CORE_READ(task, group_leader) };

	if (task_settings.scope != SCOPE_PROCESSES)
		return in_scope(task);
	if (window.start_ns || visible_id(ancestry.task) == task_settings.own_pid)
		return false;
	bpf_loop(MAX_ANCESTORS, visit_ancestor, &ancestry, 0);
	return ancestry.in_target;
}

static __always_inline void adopt_if_in_target(struct task_struct *task)
{
	if (task->exit_state || thread_of(task) || !belongs(task))
		return;

	__u64 now_ns = bpf_ktime_get_ns();
	struct thread *thread = adopt(task, now_ns);

	if (!thread)
		return;

	/* The entry exists before the state is read, so a switch in between has the last word. */
	struct offcpu_interval *first = begin_interval(thread, now_ns);
	__u32 task_state = task->__state, state = THREAD_WAITING;

	if (task_state == TASK_RUNNING) {
		state = BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) ? THREAD_RUNNING
								    : THREAD_RUNNABLE;
		first->woken_ns = now_ns;
		first->on_ns = state == THREAD_RUNNING ? now_ns : 0;
	} else {
		classify_wait(task, thread, task_state);
		assign_cause(task, thread, false);
	}
	__sync_val_compare_and_swap(&thread->state, THREAD_UNKNOWN, state);
	thread->owes_stack = state == THREAD_WAITING;
}

static __always_inline void fill_moment(struct thread_moment *moment, struct task_struct *task,
					const struct thread *thread, __u64 now_ns)
{
	bool waits = thread->state == THREAD_WAITING && now_ns > thread->since_ns;
	__u64 since_ns = thread->wait.construct == CONSTRUCT_MONITOR && thread->vm.wanted_since_ns
				 ? thread->vm.wanted_since_ns
				 : thread->since_ns;

	moment->waited_ns = waits ? now_ns - since_ns : 0;
	moment->held_up_ns = in_window_ns(held_up_since_ns(thread), now_ns);
	moment->sleeps = task->nvcsw;
	moment->lock = lock_of(thread);
	moment->exit_word = (__u64)BPF_CORE_READ(task, clear_child_tid);
	moment->pid_namespace = pid_namespace_of(task);
	moment->inner_tid = inner_id(task);
	moment->cause = thread->wait.cause;
	moment->construct = thread->wait.construct;
	moment->vm_lock = thread->vm.wait.lock;
}

static __always_inline void fill_report(struct thread_report *report, struct task_struct *task,
					struct thread *thread, __u64 now_ns)
{
	__u32 mask_size = bpf_core_field_size(task->cpus_mask);
	const struct kernel_counts now = kernel_counts_of(task), *base = &thread->kernel_base;

	bpf_probe_read_kernel(&report->totals, sizeof(report->totals), &thread->totals);
	report->totals.requests_read -= thread->read_before_window;
	charge_state(thread, thread->state, &report->totals, now_ns);
	charge_wait(thread, &report->totals, unbooked_ns(thread));
	if (thread->state == THREAD_RUNNABLE)
		report->totals.throttled_ns += throttled_so_far(thread, now_ns);
	report->kernel = (struct kernel_counts){ now.cpu_ns - base->cpu_ns,
						 now.minor_faults - base->minor_faults,
						 now.major_faults - base->major_faults,
						 now.migrations - base->migrations,
						 now.reads - base->reads,
						 now.writes - base->writes };
	report->cgroups_key = cgroups_key(task);
	report->in_kernel = task->flags & PF_KTHREAD;
	report->left_target = false;
	report->unfinished_call_slot =
		thread->state == THREAD_WAITING ? thread->wait.slot : SLOT_NONE;
	report->unfinished_call_ns = in_window_ns(thread->since_ns, now_ns);
	report->process_exited = !task->signal->live.counter;
	BPF_CORE_READ_INTO(&report->name, task, comm);
	BPF_CORE_READ_INTO(&report->process_name, task, group_leader, comm);
	__builtin_memset(report->cpu_mask, 0, sizeof(report->cpu_mask));
	bpf_core_read(report->cpu_mask, min_u64(mask_size, sizeof(report->cpu_mask)),
		      &task->cpus_mask);
}

static __always_inline void count_last_waits(struct thread *thread,
					     const struct thread_report *report)
{
	__u64 ns =
		thread->state == THREAD_WAITING ? report->unfinished_call_ns : unbooked_ns(thread);

	if (ns)
		count_wait(thread, ns);
	count_batches(thread);
}

__hidden __noinline int retire_thread(struct task_struct *task, struct thread *thread, __u64 now_ns,
				      bool left_target)
{
	__u64 key = address_of(task), process_id = thread->totals.process_id;

	if (__sync_val_compare_and_swap(&thread->gone, 0, 1))
		return 0;
	set_traced(thread, false);
	settle_untimed(thread);
	leave_queue(thread, now_ns);

	/* The closing pass may be claiming its report too. */
	bool reports = !__sync_val_compare_and_swap(&thread->reported, 0, 1);

	if (reports && window.start_ns) {
		struct thread_report *report = bpf_ringbuf_reserve(&exits, sizeof(*report), 0);
		bool filling = bpf_ringbuf_query(&exits, BPF_RB_AVAIL_DATA) > WAKE_READER_BYTES;

		if (report) {
			fill_report(report, task, thread, now_ns);
			report->left_target = left_target;
			count_last_waits(thread, report);
			if (follows_job)
				send_job_end(thread, report, now_ns);
			bpf_ringbuf_submit(report,
					   filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
		} else {
			count_loss(LOSS_THREAD_EXITS, 1);
		}
	}
	if (!task->signal->live.counter)
		bpf_map_delete_elem(&processes, &process_id);
	if (reports)
		atomic_add(&task_control.live_threads, -1);
	table_remove(threads, key);
	return 0;
}

/* A whole process moves at once, and only the task iterator reaches its other threads. */
SEC("tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_move, struct cgroup *to, const char *path, struct task_struct *task)
{
	struct thread *thread = thread_of(task);
	bool outside = task_settings.scope == SCOPE_CGROUP && !in_target_cgroup(address_of(task));

	if (!thread && (outside || task_settings.scope != SCOPE_CGROUP))
		return 0;
	if (thread && outside)
		add_heir(task);
	if (window_is_open() && !thread)
		adopt_if_in_target(task);
	else if (window_is_open() && thread && outside)
		retire_thread(task, thread, bpf_ktime_get_ns(), true);
	announce_move();
	return 0;
}

/* The last report of a thread that has moved out. Its exit may be claiming that too. */
static __always_inline void let_go(struct seq_file *out, struct thread *thread,
				   struct thread_report *report)
{
	__u64 key = thread->key;

	if (__sync_val_compare_and_swap(&thread->gone, 0, 1))
		return;
	report->left_target = true;
	if (bpf_seq_write(out, report, sizeof(*report))) {
		thread->gone = 0;
		return;
	}
	count_last_waits(thread, report);
	leave_queue(thread, bpf_ktime_get_ns());
	set_traced(thread, false);
	atomic_add(&task_control.live_threads, -1);
	table_remove(threads, key);
}

/*
 * The window's edges are set here, beside the readings of the kernel's CPU clocks: user space
 * could be preempted between reading the time and storing it.
 */
SEC("iter/task")
int visit_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;

	if (!task)
		return 0;
	if (task_control.pass == PASS_FIND) {
		note_own_identity();
		adopt_if_in_target(task);
	} else if (task_control.pass == PASS_OPEN && !window.start_ns) {
		window.start_ns = bpf_ktime_get_ns();
		window.end_ns = FOREVER_NS;
	} else if (task_control.pass == PASS_PEEK && !task_control.peeked_ns) {
		task_control.peeked_ns = bpf_ktime_get_ns();
	} else if (task_control.pass == PASS_CLOSE && window_is_open()) {
		window.end_ns = bpf_ktime_get_ns();
	}

	struct thread *thread = thread_of(task);
	struct thread_report *report = only_entry(&report_scratch);

	if (!thread || !report || thread->reported)
		return 0;
	if (!thread->gone)
		follow_tracer(task, thread);
	if (thread->owes_stack && thread->state == THREAD_WAITING && thread->wait.wants_stack)
		snapshot_sleeper(task, thread);
	thread->owes_stack = false;
	if (thread->vm.site && thread->state == THREAD_WAITING)
		reclassify_wait(thread);
	if (task_control.pass == PASS_OPEN) {
		thread->kernel_base = kernel_counts_of(task);
		thread->read_before_window = thread->totals.requests_read;
		return 0;
	}
	if (task_control.pass == PASS_FIND && thread->cgroups_key == cgroups_key(task))
		return 0;
	settle_untimed(thread);
	fill_report(report, task, thread, bpf_ktime_get_ns());
	if (task_control.pass == PASS_FIND && task_settings.scope == SCOPE_CGROUP &&
	    !task->exit_state && !in_target_cgroup(address_of(task))) {
		let_go(ctx->meta->seq, thread, report);
		return 0;
	}
	fill_moment(&report->moment, task, thread, bpf_ktime_get_ns());
	/* Its exit may be claiming the last report too. */
	if (task_control.pass == PASS_CLOSE && __sync_val_compare_and_swap(&thread->reported, 0, 1))
		return 0;
	/* When the reader's buffer is full, the kernel visits this task again. */
	if (bpf_seq_write(ctx->meta->seq, report, sizeof(*report))) {
		if (task_control.pass == PASS_CLOSE)
			thread->reported = 0;
		return 0;
	}
	if (task_control.pass == PASS_FIND) {
		thread->cgroups_key = report->cgroups_key;
	} else if (task_control.pass == PASS_CLOSE) {
		count_last_waits(thread, report);
		if (follows_job)
			send_job_end(thread, report, window.end_ns);
		atomic_add(&task_control.live_threads, -1);
	}
	return 0;
}
