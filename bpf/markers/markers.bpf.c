/*
 * --request: requests that a function, a pair of USDT markers or a syscall delimits. A function's
 * end is seen at its own `ret`: a return probe would rewrite the stack, which kills Go, fibers and
 * code that throws.
 */
#include "bpf/markers/types.h"
#include "bpf/request/counting.h"
#include "bpf/stack/user_frame.h"

const volatile long marked_syscall = -1;
const volatile long marked_compat_syscall = -1;

#define CALLER_OF(thread) ((struct caller_key){ (thread)->totals.process_id, (thread)->key })

struct marked_call {
	struct request request; /* user space reads its start */
	__u64 depth;		/* of the stack at the entry */
	__u64 return_address;
	bool restarting;
};

/* Where a probe found its caller's stack. */
struct frame {
	__u64 sp;
	__u64 depth; /* grows with each nested call */
	__u64 return_address;
};

/* The outermost open call of each caller. User space gives it its size when it is needed. */
HASH_MAP(struct caller_key, struct marked_call, 1) marked_calls SEC(".maps");

/* How many requests ended at a jump instead of a return. */
MAP(ARRAY, __u32, __u64, 1) marked_escapes SEC(".maps");

static __always_inline void change_in_flight(__s64 change)
{
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (counts)
		atomic_add(&counts->tallies[TALLY_MARKED_IN_FLIGHT], change);
}

/* Takes the place of a call that never ended. */
static __always_inline struct marked_call *begin_call(const struct caller_key *caller,
						      struct thread *thread)
{
	struct marked_call *call = entry_or_loss(&marked_calls, caller, LOSS_REQUESTS);
	__u64 now_ns = bpf_ktime_get_ns();

	if (!call)
		return NULL;
	if (!call->request.start.reader)
		change_in_flight(1);
	request_abandon(&call->request, now_ns);
	call->request.start = (struct request_start){ .arrived_ns = now_ns,
						      .arrived_jiffy = this_jiffy(),
						      .stamped = true };
	request_take(&call->request, thread, now_ns);
	return call;
}

/* Without a thread that answers it, the request is abandoned. */
static __always_inline void end_call(const struct caller_key *caller, struct thread *thread)
{
	struct marked_call *call = bpf_map_lookup_elem(&marked_calls, caller);

	if (!call)
		return;
	change_in_flight(-1);
	if (thread)
		request_answer(&call->request, thread, bpf_ktime_get_ns());
	else
		request_abandon(&call->request, bpf_ktime_get_ns());
	bpf_map_delete_elem(&marked_calls, caller);
}

#define GOROUTINE_STACK_TOP_OFFSET 8 /* runtime.g.stack.hi */

struct word_search {
	__u64 end, wanted;
	bool found;
};

static long search_next_word(__u32 index, struct word_search *search)
{
	__u64 word = user_word(search->end - (index + 1ULL) * sizeof(word));

	search->found = (word & CODE_ADDRESS_MASK) == search->wanted;
	return stop_if(search->found);
}

/*
 * A call deeper than the open one is a recursion, unless an exception or a longjmp has left the
 * open one. Then later calls have overwritten its return address.
 */
static __always_inline bool is_inside(const struct marked_call *call, const struct frame *frame)
{
	if (frame->depth <= call->depth)
		return false;

	__u64 bytes = frame->depth - call->depth + CALL_PUSHES_BYTES;
	struct word_search search = { frame->sp + bytes, call->return_address, false };

	bpf_loop(min_u64(bytes / sizeof(__u64), RETURN_ADDRESS_WORDS), search_next_word, &search,
		 0);
	return search.found;
}

static __always_inline void enter_function(const struct caller_key *caller, struct thread *thread,
					   const struct frame *frame)
{
	struct marked_call *call = bpf_map_lookup_elem(&marked_calls, caller);

	if (call && is_inside(call, frame))
		return;
	if (!call || !call->restarting || call->depth != frame->depth)
		call = begin_call(caller, thread);
	if (!call)
		return;
	call->depth = frame->depth;
	call->return_address = frame->return_address;
	call->restarting = false;
}

/* At a return and at a tail call, the stack pointer is what it was at the entry. */
static __always_inline void leave_function(const struct caller_key *caller, struct thread *thread,
					   const struct frame *frame, __u64 roles)
{
	struct marked_call *call = bpf_map_lookup_elem(&marked_calls, caller);

	if (!call || frame->depth > call->depth)
		return;
	/* A function that this one tail-calls has other callers, with other return addresses. */
	if (frame->depth < call->depth || frame->return_address != call->return_address) {
		end_call(caller, NULL);
	} else if (roles & MARK_RESTART) {
		call->restarting = true;
	} else {
		__u64 *escapes = roles & MARK_RETURN ? NULL : only_entry(&marked_escapes);

		if (escapes && window_is_open())
			atomic_add(escapes, 1);
		end_call(caller, thread);
	}
}

SEC("?uprobe")
int marked_function(struct pt_regs *regs)
{
	struct thread *thread = current_thread();

	if (!thread)
		return 0;

	__u64 roles = bpf_get_attach_cookie(regs);
	struct frame frame = { regs->sp, -regs->sp, return_address_of(regs, regs->sp) };
	struct caller_key caller = CALLER_OF(thread);

	tally(TALLY_MARKER_PROBES, 1);
	/* Go moves a stack as it grows, so only the distance from its top is stable. */
	if (roles & MARK_GOROUTINE) {
		caller.id = GOROUTINE_REGISTER(regs);
		frame.depth += user_word(caller.id + GOROUTINE_STACK_TOP_OFFSET);
	}
	if (roles & MARK_ENTRY)
		enter_function(&caller, thread, &frame);
	if (roles & (MARK_RETURN | MARK_ESCAPE | MARK_RESTART))
		leave_function(&caller, thread, &frame, roles);
	return 0;
}

SEC("?uprobe")
int marked_usdt(struct pt_regs *regs)
{
	struct thread *thread = current_thread();

	if (!thread)
		return 0;
	tally(TALLY_MARKER_PROBES, 1);
	if (bpf_get_attach_cookie(regs) & MARK_START)
		begin_call(&CALLER_OF(thread), thread);
	else
		end_call(&CALLER_OF(thread), thread);
	return 0;
}

/* NULL unless a thread of the target makes the marked syscall. */
static __always_inline struct thread *thread_in_marked_syscall(long number)
{
	if (number < 0 || (number != marked_syscall && number != marked_compat_syscall))
		return NULL;
	if (in_compat_syscall(bpf_get_current_task_btf()))
		return number == marked_compat_syscall ? current_thread() : NULL;
	return number == marked_syscall ? current_thread() : NULL;
}

SEC("?tp_btf/sys_enter")
int BPF_PROG(marked_sys_enter, struct pt_regs *regs, long number)
{
	struct thread *thread = thread_in_marked_syscall(number);

	if (!thread)
		return 0;

	__u64 run = begin_run_in_turn(&thread->runs);

	begin_call(&CALLER_OF(thread), thread);
	return end_timed_run(COST_SOCKETS, run);
}

SEC("?tp_btf/sys_exit")
int BPF_PROG(marked_sys_exit, struct pt_regs *regs)
{
	struct thread *thread = thread_in_marked_syscall(syscall_of(regs));

	if (!thread)
		return 0;

	__u64 run = begin_run_in_turn(&thread->runs);

	end_call(&CALLER_OF(thread), thread);
	return end_timed_run(COST_SOCKETS, run);
}

SEC("?tp_btf/sched_process_exit")
int BPF_PROG(marked_thread_exit)
{
	struct thread *thread = current_thread();

	if (thread)
		end_call(&CALLER_OF(thread), NULL);
	return 0;
}
