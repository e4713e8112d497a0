/*
 * The syscall that a task is in, read from the registers that it saved on entry. That costs
 * nothing between reads, whereas a syscall tracepoint taxes every process on the machine.
 */
#pragma once

#include "bpf/task/thread.h"

#define CALL_ARGUMENTS 4

struct call {
	__u64 args[CALL_ARGUMENTS];
	__u64 sp;
	__u16 slot; /* SLOT_NONE in a fault or an interrupt */
	__u8 class;
	bool compat;
};

#if defined(__TARGET_ARCH_x86)
static __always_inline bool in_compat_syscall(struct task_struct *task)
{
	return task->thread_info.status & TS_COMPAT;
}

static __always_inline long syscall_of(const struct pt_regs *regs)
{
	return (int)regs->orig_ax;
}

/* Of a 64-bit call. */
static __always_inline __u64 first_argument(const struct pt_regs *regs)
{
	return regs->di;
}

static __always_inline void read_arguments(const struct pt_regs *regs, struct call *call)
{
	/* Loaded one by one: the verifier cannot follow a load whose offset is chosen later. */
	__u64 bx = regs->bx, cx = regs->cx, dx = regs->dx;
	__u64 si = regs->si, di = regs->di, r10 = regs->r10;

	asm volatile("" : "+r"(bx), "+r"(cx), "+r"(si), "+r"(di), "+r"(r10));
	call->args[0] = call->compat ? bx : di;
	call->args[1] = call->compat ? cx : si;
	call->args[2] = dx;
	call->args[3] = call->compat ? si : r10;
}
#else
static __always_inline bool in_compat_syscall(struct task_struct *task)
{
	return task->thread_info.flags & (1UL << TIF_32BIT);
}

static __always_inline long syscall_of(const struct pt_regs *regs)
{
	return regs->syscallno;
}

static __always_inline __u64 first_argument(const struct pt_regs *regs)
{
	return regs->orig_x0;
}

static __always_inline void read_arguments(const struct pt_regs *regs, struct call *call)
{
	call->args[0] = regs->orig_x0;
	call->args[1] = regs->regs[1];
	call->args[2] = regs->regs[2];
	call->args[3] = regs->regs[3];
}
#endif

static __always_inline __u32 syscall_slot(long number, bool compat)
{
	if (number < 0 || number >= SYSCALL_NUMBERS)
		return SLOT_UNKNOWN;
	return number + (compat ? SYSCALL_NUMBERS : 0);
}

static __always_inline enum call_class class_of_slot(__u64 slot)
{
	return slot < SYSCALL_SLOTS ? task_settings.call_classes[bounded(slot, SYSCALL_SLOTS)]
				    : CALL_OTHER;
}

static __always_inline struct pt_regs *user_registers(struct task_struct *task)
{
	return (struct pt_regs *)bpf_task_pt_regs(task);
}

static __always_inline enum call_class class_of_task(struct task_struct *task)
{
	long number = syscall_of(user_registers(task));

	return class_of_slot(syscall_slot(number, in_compat_syscall(task)));
}

static __always_inline void read_call(struct task_struct *task, struct call *call)
{
	const struct pt_regs *regs = user_registers(task);
	long number = syscall_of(regs);

	call->compat = in_compat_syscall(task);
	call->slot = number < 0 ? SLOT_NONE : syscall_slot(number, call->compat);
	call->class = class_of_slot(call->slot);
	call->sp = regs->sp;
	read_arguments(regs, call);
}

static __always_inline bool class_reads(enum call_class class)
{
	return class >= CALL_READ && class <= CALL_RECVMMSG;
}

static __always_inline bool class_writes(enum call_class class)
{
	return class >= CALL_WRITE && class <= CALL_SEND_FILE;
}

static __always_inline struct file *file_of_descriptor(struct task_struct *task, __u32 fd)
{
	struct fdtable *table = task->files->fdt;
	struct file *file = NULL;

	if (fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline __u32 file_type(struct file *file)
{
	return BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT;
}

/* An MPTCP connection is known by its first path, a TCP socket with TCP's clocks and tracepoints.
 */
static __always_inline struct sock *first_subflow(struct sock *sk)
{
	return bpf_core_field_exists(struct mptcp_sock, first)
		       ? BPF_CORE_READ((struct mptcp_sock *)sk, first)
		       : NULL;
}

static __always_inline struct sock *sock_of_file(struct file *file)
{
	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sk = BPF_CORE_READ(socket, sk);

	return BPF_CORE_READ(sk, sk_protocol) == IPPROTO_MPTCP ? first_subflow(sk) : sk;
}
