#include "bpf/offcpu/cause.h"

#include "bpf/offcpu/objects.h"
#include "bpf/offcpu/queue.h"

struct cause_control cause_control SEC(".bss");

#define FINGERPRINT_WORDS 48
#define OBJECTS_OF_A_PLACE 32
/* Time without a name earns a place more, so that an object that turns hot late gets one. */
#define UNNAMED_NS_PER_OBJECT (16 * NS_PER_MS)
#define MORE_OBJECTS 128
/* Causes up to here may be as fine as they like; the rest of the table is kept for coarse ones. */
#define FINE_CAUSES (CAUSES * 3 / 4)
#define SLEEPERS_APART 1024
#define WAKE_SAMPLE_EVERY_NS (10 * NS_PER_MS)
#define WAKE_SAMPLE_BURST 200

MAP(HASH, __u64, __u32, 1) cause_indexes SEC(".maps");

PER_CPU(__u64[FINGERPRINT_WORDS]) stack_words SEC(".maps");

/* The return addresses into the program near the top of the stack, and whatever looks like one. */
__global __u64 mix_callers(__u64 sp, __u64 code_start, __u64 code_bytes)
{
	__u64 *words = only_entry(&stack_words);
	__u64 hash = 0;

	if (!words ||
	    bpf_probe_read_user(words, FINGERPRINT_WORDS * sizeof(*words), (const void *)sp))
		return 0;
#pragma nounroll
	for (int i = 0; i < FINGERPRINT_WORDS; i++)
		hash = hash * 31 + (words[i] & mask_if_below(words[i] - code_start, code_bytes));
	return hash;
}

static __always_inline __u32 find_cause(__u64 key)
{
	const __u32 *index = bpf_map_lookup_elem(&cause_indexes, &key);

	return index ? *index : 0;
}

/* 0 if `limit` causes exist already. */
__global int create_cause(struct thread *thread, __u64 key, __u32 object_kind, __u32 limit)
{
	if (!thread || FIRST_CAUSE + cause_control.taken >= limit)
		return 0;

	__u32 index = FIRST_CAUSE + __sync_fetch_and_add(&cause_control.taken, 1);
	struct cause *cause = value_at(&causes, index);

	if (!cause)
		return 0;
	cause->role = thread->wait.role;
	cause->reason = thread->wait.reason;
	cause->slot = thread->wait.slot;
	cause->object_kind = object_kind;
	cause->construct = thread->wait.construct;
	cause->holds_interpreter_lock = thread->vm.holds_interpreter_lock;
	cause->object = thread->wait.object;
	cause->wants_stack = true;
	if (object_kind == OBJECT_FILE)
		describe_file(thread->wait.file, thread->wait.object);
	bpf_map_update_elem(&cause_indexes, &key, &index, BPF_NOEXIST);
	return index;
}

/* The finest cause that there is room for: place and object, place, kind of call, or reason. */
__global int choose_cause(struct thread *thread, __u64 kind_key, __u64 place_key)
{
	if (!thread)
		return 0;

	const struct wait *wait = &thread->wait;
	__u32 vague = wait->object ? OBJECT_VARIOUS : OBJECT_NONE;
	__u32 index = find_cause(place_key) ?: create_cause(thread, place_key, vague, FINE_CAUSES);
	struct cause *place = value_at(&causes, index);

	if (index && place && wait->object &&
	    place->objects < OBJECTS_OF_A_PLACE + min_u64(place->total_ns / UNNAMED_NS_PER_OBJECT,
							  MORE_OBJECTS)) {
		place->objects++;
		return create_cause(thread, mix(place_key, wait->object), wait->object_kind,
				    FINE_CAUSES)
			       ?: index;
	}
	if (index)
		return index;
	count_loss(LOSS_WAIT_CAUSES, 1);
	index = find_cause(kind_key) ?: create_cause(thread, kind_key, vague, CAUSES);
	return index ?: 1 + wait->role * WAIT_REASONS + wait->reason;
}

/* A whole machine's idle threads would fill the table, and the ring with their stacks. */
static __always_inline bool is_worth_a_cause(const struct wait *wait)
{
	return task_settings.scope != SCOPE_SYSTEM || wait->role == ROLE_ON_PATH ||
	       (wait->role == ROLE_ASIDE && wait->reason != WAIT_SLEEP &&
		wait->reason != WAIT_PIPE);
}

__hidden int assign_cause(struct task_struct *task, struct thread *thread, bool is_current)
{
	/* Left over if it woke while it was being adopted. */
	leave_queue(thread, interval_at(thread, thread->newest_interval)->off_ns);
	if (!settings.explain_waits || !is_worth_a_cause(&thread->wait))
		return 0;

	const struct pt_regs *regs = user_registers(task);
	struct wait *wait = &thread->wait;
	__u64 sp = regs->sp, top = stack_top(task, sp), code_start = task->mm->start_code;
	__u64 kind_key = mix(mix(wait->construct, thread->vm.holds_interpreter_lock),
			     (__u64)wait->slot << 24 | wait->role << 16 | wait->reason << 8 |
				     wait->object_kind);
	/* Forked workers have one layout, and so share their causes. */
	__u64 place_key = mix(mix(kind_key, PT_REGS_IP(regs)), code_start + (top ? top - sp : 0));

	if (construct_is_runtimes_own(wait->construct)) {
		place_key = kind_key;
	} else if (!is_current && cause_control.taken < SLEEPERS_APART) {
		place_key = mix(place_key, thread->key);
		if (class_of_slot(wait->slot) == CALL_FUTEX ||
		    class_of_slot(wait->slot) == CALL_POLL)
			thread->vm.site = mix(thread->key, thread->since_ns);
	} else if (is_current && (wait->role != ROLE_FOR_WORK || wait->reason != WAIT_NETWORK)) {
		place_key = mix(place_key, thread->vm.fingerprint
						   ?: mix_callers(sp, code_start,
								  task->mm->end_code - code_start));
	}

	__u64 key = wait->object ? mix(place_key, wait->object) : place_key;

	if (key != thread->last_cause_key) {
		thread->last_cause = find_cause(key) ?: choose_cause(thread, kind_key, place_key);
		thread->last_cause_key = key;
	}
	wait->cause = thread->last_cause;
	if (wait->is_mutex && wait->object)
		join_queue(thread, lock_of(thread));

	struct cause *cause = value_at(&causes, wait->cause);

	if (cause && cause->object_kind == OBJECT_VARIOUS)
		thread->last_cause_key = 0;
	wait->wants_stack = false;
	/* The first is taken in any case: there may be no other, and a full ring counts a loss. */
	if (cause && cause->wants_stack && (!is_current || !cause->sampled_ns || ring_has_room())) {
		wait->wants_stack = true;
		cause->wants_stack = false;
	}
	return 0;
}

int reassign_cause(struct thread *thread)
{
	if (!thread || !thread->wait.cause)
		return 0;

	struct wait *wait = &thread->wait;
	__u64 key = mix(mix(wait->cause, wait->role), wait->object);
	__u32 index = find_cause(key) ?: create_cause(thread, key, wait->object_kind, FINE_CAUSES);
	struct cause *cause = value_at(&causes, index);

	if (!index || !cause)
		return 0;
	cause->origin = wait->cause;
	wait->cause = index;
	return 0;
}

int separate_cause(struct thread *thread)
{
	if (!thread || !thread->wait.cause)
		return false;

	__u64 key = mix(mix(thread->key, thread->since_ns), thread->wait.cause);
	__u32 index = create_cause(thread, key, thread->wait.object_kind, FINE_CAUSES);

	thread->wait.cause = index ?: thread->wait.cause;
	return index != 0;
}

int claim_wake_sample(struct snapshot_subject *subject, __u64 now_ns)
{
	if (!subject)
		return false;

	/* A holder's sample may overdraw: no later one makes up for it. */
	__u64 burst_ns = WAKE_SAMPLE_BURST * WAKE_SAMPLE_EVERY_NS *
			 (subject->queued && subject->blame_ns ? 2 : 1);
	struct cause *cause = value_at(&causes, subject->cause);

	if (!cause || cause_control.next_wake_sample_ns > now_ns + burst_ns || !ring_has_room())
		return false;
	cause_control.next_wake_sample_ns = max_u64(cause_control.next_wake_sample_ns, now_ns) +
					    (WAKE_SAMPLE_EVERY_NS << cause_control.wake_halvings);
	cause->sampled_jiffy = this_jiffy();
	if (!subject->weight)
		return true;
	cause->sampled_ns = cause->total_ns;
	cause->wants_stack = true;
	return true;
}
