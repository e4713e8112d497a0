/* Copies the current thread's registers and stack to user space, which unwinds them. */
#pragma once

#include "bpf/stack/types.h"
#include "bpf/vm/vm.h"

#define MAX_UNREADABLE_PAGES 64 /* each costs a page fault */
#define MAX_PLAN_STEPS (MAX_UNREADABLE_PAGES + 3 * STACK_PAGES)
#define FARTHEST_TOP_BYTES (1ULL << 30)
#define GO_STACK_PAGES 3 /* Go has frame pointers, and its stacks lie side by side in its heap */
#define RED_ZONE_BYTES 128
#define OWN_STACK_PAGES 12 /* of a thread that runs on another stack */

RING_BUFFER(4096) snapshots __weak SEC(".maps"); /* user space sizes it */

/* Pages are numbered from the lowest one of the stack that is in use. */
struct copy_plan {
	__u64 base;
	__u64 own_base; /* at first the top of the thread's own stack, if it is on another */
	__u32 own_count;
	__u32 page, last_page, hole_page;
	__u32 count, most, unreadable;
	bool knows_top, descending, cut;
	/* The BPF stack is small, so those after a long hole are numbered from its end. */
	__u8 near_count;
	__u32 far_page;
	__u8 pages[STACK_PAGES];
};

int plan_copy(struct copy_plan *plan);

#if defined(__TARGET_ARCH_x86)
static __always_inline void copy_registers(struct stack_record *record, const struct pt_regs *regs)
{
	const __u16 user_32_bit_cs = 0x23;
	__u64 *to = record->registers;

	record->compat = BPF_CORE_READ_BITFIELD_PROBED(regs, cs) == user_32_bit_cs;
	to[0] = regs->ax;
	to[1] = regs->dx;
	to[2] = regs->cx;
	to[3] = regs->bx;
	to[4] = regs->si;
	to[5] = regs->di;
	to[6] = regs->bp;
	to[7] = regs->sp;
	to[8] = regs->r8;
	to[9] = regs->r9;
	to[10] = regs->r10;
	to[11] = regs->r11;
	to[12] = regs->r12;
	to[13] = regs->r13;
	to[14] = regs->r14;
	to[15] = regs->r15;
	to[16] = regs->ip;
}
#else
static __always_inline void copy_registers(struct stack_record *record, const struct pt_regs *regs)
{
	record->compat = false;
	bpf_core_read(record->registers, sizeof(record->registers), &regs->regs);
}
#endif

/* The first thread's stack ends at its arguments, and any other's at its thread-local storage. */
static __always_inline __u64 stack_top(struct task_struct *task, __u64 sp)
{
	__u64 bytes = min_u64(task->mm->start_stack - sp, thread_pointer(task) - sp);

	return bytes < FARTHEST_TOP_BYTES ? sp + bytes : 0;
}

/* Its top, if a signal or a switch has taken the thread to another stack; else 0. */
static __always_inline __u64 stack_left(struct task_struct *task, __u64 sp)
{
	__u64 top = stack_top(task, sp);
	__u64 own = task->pid == task->tgid ? task->mm->start_stack : thread_pointer(task);

	if (runs_go(task))
		return 0;
	return top != own || sp - task->sas_ss_sp < task->sas_ss_size ? own : 0;
}

static __always_inline struct snapshot_subject subject_of(const struct thread *thread,
							  enum snapshot_kind kind)
{
	return (struct snapshot_subject){ .process_id = thread->totals.process_id,
					  .tid = thread->totals.tid,
					  .kind = kind,
					  .in_target = true };
}

/* In exit and exec, the saved registers belong to memory that is gone. */
static __always_inline bool has_user_stack(struct task_struct *task)
{
	bool in_exec = bit_of(task, in_execve);

	return task->mm && !in_exec && !(task->flags & (PF_IO_WORKER | PF_KTHREAD));
}

static __always_inline __u64 lowest_page(__u64 sp)
{
	return (sp - RED_ZONE_BYTES) & -(__u64)STACK_PAGE_BYTES;
}

static __always_inline void describe_task(struct stack_record *record, struct task_struct *task)
{
	const struct pt_regs *regs = user_registers(task);

	record->time_ns = bpf_ktime_get_ns();
	record->base = lowest_page(regs->sp);
	record->top = stack_top(task, regs->sp);
	record->thread_pointer = thread_pointer(task);
	record->has_vm_stack = false;
	BPF_CORE_READ_INTO(&record->name, task, comm);
	copy_registers(record, regs);
}

/* Waits and allocations are sampled again later, so the rest of the ring is kept for the CPU. */
static __always_inline bool ring_has_room(void)
{
	return bpf_ringbuf_query(&snapshots, BPF_RB_AVAIL_DATA) <
	       bpf_ringbuf_query(&snapshots, BPF_RB_RING_SIZE) / 3;
}

/* Of the current task. If the ring buffer is full, it counts as `loss`. */
static __always_inline void take_snapshot(void *ctx, const struct snapshot_subject *subject,
					  enum loss loss)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u64 sp = user_registers(task)->sp, top = stack_top(task, sp);
	bool with_user_stack = !subject->kernel_only && has_user_stack(task);
	struct copy_plan plan = { .base = lowest_page(sp) };
	struct bpf_dynptr space;

	if (with_user_stack) {
		plan.own_base = stack_left(task, sp);
		plan.knows_top = top;
		plan.last_page = top		 ? (top - plan.base) / STACK_PAGE_BYTES
				 : runs_go(task) ? GO_STACK_PAGES - 1
						 : ~0U;
		plan_copy(&plan);
	}

	__u32 native_bytes =
		sizeof(struct stack_record) + (plan.count + plan.own_count) * STACK_PAGE_BYTES;
	__u32 vm_bytes = with_user_stack && subject->in_target ? vm_stack_bytes() : 0;

	bpf_ringbuf_reserve_dynptr(&snapshots, native_bytes + vm_bytes, 0, &space);

	struct stack_record *record = bpf_dynptr_data(&space, 0, sizeof(*record));

	if (!record) {
		bpf_ringbuf_discard_dynptr(&space, BPF_RB_NO_WAKEUP);
		count_loss(loss, 1);
		return;
	}
	describe_task(record, task);
	record->subject = *subject;
	record->has_user_stack = with_user_stack;
	record->cut = plan.cut;
	record->page_count = plan.count + plan.own_count;
	record->own_count = plan.own_count;
	record->own_base = plan.own_base;
	record->kernel_bytes = bpf_get_stack(ctx, record->kernel, sizeof(record->kernel), 0);
	record->chain_bytes =
		bpf_get_stack(ctx, record->chain, sizeof(record->chain), BPF_F_USER_STACK);
	for (__u32 i = 0; i < STACK_PAGES; i++) {
		void *page = bpf_dynptr_data(&space, sizeof(*record) + i * STACK_PAGE_BYTES,
					     STACK_PAGE_BYTES);
		__u32 number = plan.pages[i] + (i >= plan.near_count ? plan.far_page : 0);
		__u64 from = i < plan.count
				     ? plan.base + (__u64)number * STACK_PAGE_BYTES
				     : plan.own_base + (__u64)(i - plan.count) * STACK_PAGE_BYTES;

		if (!page || i >= plan.count + plan.own_count)
			break;
		record->pages[i] = number;
		bpf_probe_read_user(page, STACK_PAGE_BYTES, (const void *)from);
	}

	struct vm_stack_start *start = bpf_dynptr_data(&space, native_bytes, sizeof(*start));
	bool urgent = subject->kind == SNAPSHOT_WAIT && subject->site;

	if (start) {
		record->has_vm_stack = true;
		urgent |= begin_vm_stack(start);
		walk_vm_stack(bpf_dynptr_data(&space, native_bytes, sizeof(struct vm_stack)));
	}
	urgent |= bpf_ringbuf_query(&snapshots, BPF_RB_AVAIL_DATA) >
		  bpf_ringbuf_query(&snapshots, BPF_RB_RING_SIZE) / 4;
	bpf_ringbuf_submit_dynptr(&space, urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}
