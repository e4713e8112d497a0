/* Counts syscalls and their errors. */
#include "bpf/syscalls/syscalls.h"

#include "bpf/task/call.h"

const volatile bool time_syscalls = false;
struct syscall_burst syscall_burst SEC(".bss");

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

static __always_inline bool in_burst(__u64 now_ns)
{
	return now_ns >= syscall_burst.start_ns && now_ns < syscall_burst.end_ns;
}

SEC("?tp_btf/sys_enter")
int BPF_PROG(on_syscall_enter, struct pt_regs *regs, long number)
{
	struct thread *thread = hooked_thread();

	if (!thread)
		return 0;

	bool compat = in_compat_syscall(bpf_get_current_task_btf());
	struct syscall_counts *counts = counts_of_slot(syscall_slot(number, compat));

	thread->syscall_entered_ns = bpf_ktime_get_ns();
	if (counts && in_burst(thread->syscall_entered_ns))
		atomic_add(&counts->calls, syscall_burst.weight);
	thread->syscall_slot = syscall_slot(number, compat);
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

	if (!counts || !in_burst(now_ns))
		return 0;
	count_result(counts, compat ? (int)result : result);
	atomic_add(&counts->ns, syscall_cpu_ns(thread, now_ns));
	return 0;
}
