/* Counts syscalls and their errors. */
#include "bpf/syscalls/syscalls.h"

#include "bpf/task/call.h"

const volatile bool time_syscalls = false;
struct syscall_burst syscall_burst SEC(".bss");
/* Spares user space the reading of a thousand empty slots after each burst. */
bool syscall_was_made[SYSCALL_SLOTS] SEC(".bss");

/* NULL for other processes, whose calls are counted only to know what the hooks cost. */
static __always_inline struct thread *hooked_thread(void)
{
	struct thread *thread = current_thread();
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (!counts || !window_is_open())
		return NULL;
	/* Not atomic: an estimate of cost can afford to lose a few. */
	counts->tallies[TALLY_SYSCALL_HOOKS]++;
	if (thread)
		counts->tallies[TALLY_TARGET_SYSCALL_HOOKS]++;
	return thread;
}

SEC("?tp_btf/sys_enter")
int BPF_PROG(on_syscall_enter, struct pt_regs *regs, long number)
{
	struct thread *thread = hooked_thread();

	if (!thread)
		return 0;

	__u32 slot = syscall_slot(number, in_compat_syscall(bpf_get_current_task_btf()));
	struct syscall_counts *counts = counts_of_slot(slot);

	thread->syscall_entered_ns = bpf_ktime_get_ns();
	thread->syscall_slot = slot;
	if (!counts || !in_syscall_burst(thread->syscall_entered_ns))
		return 0;
	if (!counts->calls)
		syscall_was_made[bounded(slot, SYSCALL_SLOTS)] = true;
	atomic_add(&counts->calls, syscall_burst.weight);
	return 0;
}

/* The restart codes never reach the program as they are. */
static __always_inline bool is_error(long result)
{
	return result < 0 && result >= -MAX_ERRNO &&
	       (result > -ERESTARTSYS || result < -ERESTART_RESTARTBLOCK);
}

static __always_inline void count_result(struct syscall_counts *counts, long result)
{
	__u64 weight = syscall_burst.weight;

	if (result > 0) {
		atomic_add(&counts->result_sum, result * weight);
	} else if (result == 0) {
		atomic_add(&counts->zeroes, weight);
	} else if (is_error(result)) {
		atomic_add(&counts->errors, weight);
		if (result == -EAGAIN || result == -EINPROGRESS)
			atomic_add(&counts->would_block, weight);
		else
			counts->last_errno = -result;
	}
}

SEC("?tp_btf/sys_exit")
int BPF_PROG(on_syscall_exit, struct pt_regs *regs, long result)
{
	struct thread *thread = hooked_thread();

	if (!thread)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();
	bool compat = in_compat_syscall(bpf_get_current_task_btf());
	/* sigreturn and exec replace the registers, so the number seen on entry is preferred. */
	bool saw_entry = thread->syscall_entered_ns > syscall_burst.start_ns;
	__u32 slot = saw_entry ? thread->syscall_slot : syscall_slot(syscall_of(regs), compat);
	struct syscall_counts *counts = counts_of_slot(slot);

	if (!counts || !in_syscall_burst(now_ns))
		return 0;
	count_result(counts, compat ? (int)result : result);
	atomic_add(&counts->ns, syscall_cpu_ns(thread, now_ns));
	return 0;
}
