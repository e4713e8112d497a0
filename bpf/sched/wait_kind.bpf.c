/* Why a thread waits, and whether that holds up a request. docs/measurement.md has the rules. */
#include "bpf/offcpu/cause.h"
#include "bpf/offcpu/objects.h"
#include "bpf/offcpu/queue.h"
#include "bpf/offcpu/uring.h"
#include "bpf/sched/states.h"
#include "bpf/socket/connection.h"

/* A wait in the middle of some work. */
static __always_inline void held_up(struct thread *thread, enum wait_reason reason)
{
	thread->wait.reason = reason;
	thread->wait.role = has_request(thread) ? ROLE_ON_PATH : ROLE_ASIDE;
}

static __always_inline void awaits_work(struct thread *thread, enum wait_reason reason)
{
	thread->wait.reason = reason;
	thread->wait.role = ROLE_FOR_WORK;
	thread->wait.parks = true;
	turn_from_work(thread);
}

/*
 * A call that can wait for new work or for anything else: PostgreSQL waits for clients and for
 * locks in the same epoll_wait. Only the place where requests come in is idle with one in hand.
 */
static __always_inline void awaits_event(struct thread *thread, enum wait_reason reason)
{
	if (requests_held(thread) > 0 && thread->wait.place != thread->request_place)
		held_up(thread, reason);
	else
		awaits_work(thread, reason);
}

static __always_inline void set_object(struct thread *thread, enum object_kind kind, __u64 object)
{
	thread->wait.object_kind = object ? kind : OBJECT_NONE;
	thread->wait.object = object;
}

static __always_inline void held_up_by_a_stop(struct thread *thread)
{
	held_up(thread, WAIT_OTHER);
	if (thread->totals.serves)
		thread->wait.role = ROLE_ON_PATH; /* of the requests to come */
	set_object(thread, OBJECT_STOP, true);
}

/* The file or the peer behind a descriptor. */
__global int set_object_of_file(struct thread *thread, __u64 address)
{
	struct file *file = (void *)address;

	if (!thread || !file || thread->wait.role == ROLE_FOR_WORK)
		return 0;
	if (file_type(file) != S_IFSOCK) {
		set_object(thread, OBJECT_FILE, file_key(file));
		thread->wait.file = address;
		return 0;
	}

	struct sock *sk = sock_of_file(file);
	const struct connection *connection = connection_of(sk);

	set_object(thread, OBJECT_PEER,
		   connection && connection->peer ? connection->peer : describe_peer((__u64)sk));
	return 0;
}

static __always_inline bool is_outbound(struct file *file)
{
	return file && file_type(file) == S_IFSOCK &&
	       direction_of(sock_of_file(file)) == DIRECTION_OUTBOUND;
}

/* `file` is the only one polled, or NULL. */
static __always_inline void classify_poll(struct thread *thread, struct file *file, bool go)
{
	bool upstream = go ? process_awaits_upstream(thread) : thread->upstream_open > 0;

	if ((upstream || has_request(thread)) && is_outbound(file)) {
		held_up(thread, WAIT_NETWORK);
		set_object_of_file(thread, (__u64)file);
	} else if (upstream) {
		held_up(thread, WAIT_NETWORK);
		set_object(thread, OBJECT_PEER, awaited_peer(thread));
		thread->wait.parks = go || thread->wait.place == thread->request_place;
	} else if (go) {
		awaits_work(thread, WAIT_NETWORK);
	} else {
		awaits_event(thread, WAIT_NETWORK);
		if (!thread->wait.parks)
			thread->wait.reason = WAIT_OTHER;
	}
}

/* The word that the kernel clears at the exit of the thread at this node of a process's list. */
static __always_inline __u64 exit_word_at(const struct list_head *node)
{
	struct task_struct *task =
		(void *)node - bpf_core_field_offset(struct task_struct, thread_node);

	return (__u64)BPF_CORE_READ(task, clear_child_tid);
}

/* glibc joins on that word, with the thread's id. Ids up to 3 are those of the oldest threads. */
static __always_inline bool joins_early_thread(struct task_struct *task, __u64 word)
{
	const struct list_head *node = BPF_CORE_READ(task, signal, thread_head.next);
	const struct list_head *second = BPF_CORE_READ(node, next);

	return exit_word_at(node) == word || exit_word_at(second) == word ||
	       exit_word_at(BPF_CORE_READ(second, next)) == word;
}

/* musl gives all threads one such word. Its conditions and joins wait on 2, its mutexes never. */
static __always_inline bool runs_musl(struct task_struct *task)
{
	__u64 word = (__u64)task->clear_child_tid;

	if (task->pid != task->tgid)
		return word && word == (__u64)task->group_leader->clear_child_tid;
	return word && task->signal->live.counter > 1 &&
	       word == exit_word_at(BPF_CORE_READ(task, thread_node.next));
}

/*
 * Mutexes sleep on a word that says "locked, with waiters"; condition variables, semaphores and
 * joins on 0, a counter or a thread id, mostly through FUTEX_WAIT_BITSET.
 */
static __always_inline bool futex_is_mutex(struct task_struct *task, const struct call *call,
					   bool in_request)
{
	__u32 command = call->args[1] & FUTEX_CMD_MASK, expected = call->args[2];

	if (command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET)
		return command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
	if (expected != 2 && expected != 3)
		return command == FUTEX_WAIT && expected > FUTEX_WAITERS && expected != ~0U;
	/* A condition's counter passes through those values, and few locks are taken with a
	 * timeout. */
	if (command == FUTEX_WAIT_BITSET && call->args[3] && !in_request)
		return false;
	if (command == FUTEX_WAIT && (expected == 3 || runs_musl(task)))
		return false;
	return call->args[1] & FUTEX_PRIVATE_FLAG || !joins_early_thread(task, call->args[0]);
}

static __always_inline void classify_socket(struct thread *thread, struct sock *sk, bool reads)
{
	const struct connection *connection = connection_of(sk);
	enum direction direction = connection ? connection->direction : direction_of(sk);
	bool has_caller = !connection || connection->caller;

	/* Or the test for NULL is merged with those below, where Linux 6.1 cannot follow it. */
	barrier_var(has_caller);
	if (direction == DIRECTION_PAIR) {
		if (reads)
			awaits_event(thread, WAIT_PIPE);
		else
			held_up(thread, WAIT_PIPE);
	} else if (!reads ||
		   (direction == DIRECTION_OUTBOUND && (has_request(thread) || has_caller))) {
		held_up(thread, WAIT_NETWORK);
	} else if (direction == DIRECTION_INBOUND) {
		awaits_work(thread, WAIT_NETWORK);
		thread->wait.parks = false; /* a request that is half read waits for its client */
	} else {
		awaits_event(thread, WAIT_NETWORK);
	}
}

static __always_inline void classify_descriptor(struct task_struct *task, struct thread *thread,
						const struct call *call)
{
	struct file *file = file_of_descriptor(task, call->args[0]);
	__u32 type = file_type(file);
	bool reads = class_reads(call->class);
	enum wait_reason reason = type == S_IFIFO ? WAIT_PIPE : WAIT_OTHER;

	thread->wait.place = PLACE_DESCRIPTOR | (__u32)call->args[0];
	if (type == S_IFSOCK)
		classify_socket(thread, sock_of_file(file), reads);
	else if (type == S_IFREG || type == S_IFBLK)
		held_up(thread, WAIT_DISK);
	else if (reads)
		awaits_event(thread, reason);
	else
		held_up(thread, reason);
}

/* poll() on one descriptor is a read with a timeout; on several, an event loop. */
static __always_inline __u64 place_of_poll(const struct call *call)
{
	__u32 fd = 0;

	if (call->class == CALL_EPOLL)
		return PLACE_POLL_SET | (__u32)call->args[0];
	if (call->class == CALL_SELECT || (__u32)call->args[1] != 1)
		return PLACE_POLL_SET | ~0U;
	bpf_probe_read_user(&fd, sizeof(fd), (const void *)call->args[0]);
	return PLACE_DESCRIPTOR | fd;
}

/* To the kernel a language's locks and sleeps all look like waits for work. */
__global int classify_construct(struct thread *thread)
{
	if (!thread)
		return false;

	struct wait *wait = &thread->wait;
	enum construct construct = wait->construct = thread->vm.wait.construct;

	if (construct == CONSTRUCT_SLEEP) {
		held_up(thread, WAIT_SLEEP);
	} else if (construct_is_lock(construct)) {
		held_up(thread, WAIT_LOCK);
		set_object(thread, OBJECT_LOCK, thread->vm.wait.lock);
	} else if (construct_is_runtimes_own(construct)) {
		held_up(thread, WAIT_LOCK);
		if (thread->totals.serves)
			wait->role = ROLE_ON_PATH; /* it cannot even read a request */
	} else {
		return false;
	}
	wait->is_mutex = wait->is_private = construct != CONSTRUCT_SLEEP;
	wait->parks = false;
	return true;
}

int reclassify_wait(struct thread *thread)
{
	if (!thread || thread->wait.slot == SLOT_NONE || !look_up_site(thread))
		return 0;
	if (!classify_construct(thread)) {
		if (!thread->wait.construct || !thread->wait.is_mutex)
			return 0;
		/* A condition's counter had a mutex's value. */
		leave_queue(thread, bpf_ktime_get_ns());
		set_object(thread, OBJECT_NONE, 0);
		thread->wait.is_mutex = false;
		awaits_event(thread, WAIT_LOCK);
	}
	reassign_cause(thread);
	if (lock_of(thread) && !thread->queue)
		join_queue(thread, lock_of(thread));
	return 0;
}

static __always_inline void classify_call(struct task_struct *task, struct thread *thread,
					  const struct call *call, bool uninterruptible)
{
	enum call_class class = call->class;
	bool go = runs_go(task);

	thread->totals.runs_go = go;
	if ((class == CALL_POLL && !(__u32)call->args[1]) ||
	    (class == CALL_SELECT && !(__u32)call->args[0]))
		class = CALL_SLEEP; /* on no descriptors */

	if (go && (class == CALL_FUTEX || class == CALL_SLEEP)) {
		awaits_work(thread, class == CALL_FUTEX ? WAIT_LOCK : WAIT_SLEEP);
	} else if (class_reads(class) || class_writes(class)) {
		classify_descriptor(task, thread, call);
	} else if (class == CALL_EPOLL || class == CALL_POLL || class == CALL_SELECT) {
		thread->wait.place = place_of_poll(call);
		classify_poll(thread,
			      thread->wait.place & PLACE_DESCRIPTOR
				      ? file_of_descriptor(task, thread->wait.place)
				      : NULL,
			      go);
		if (call->slot == IO_URING_ENTER)
			note_ring(thread, (__u64)file_of_descriptor(task, call->args[0]));
	} else if (class == CALL_LOCK || class == CALL_FILE_LOCK ||
		   (class == CALL_FUTEX && !thread->wait.construct &&
		    futex_is_mutex(task, call, has_request(thread)))) {
		held_up(thread, WAIT_LOCK);
		thread->wait.is_mutex = true;
		if (class == CALL_FUTEX) {
			set_object(thread, OBJECT_LOCK, call->args[0]);
			thread->wait.is_private = call->args[1] & FUTEX_PRIVATE_FLAG;
		}
	} else if (class == CALL_FUTEX) {
		awaits_event(thread, WAIT_LOCK);
	} else if (class == CALL_SLEEP) {
		held_up(thread, WAIT_SLEEP);
	} else if (class == CALL_ACCEPT) {
		awaits_work(thread, WAIT_NETWORK);
	} else if (class == CALL_CONNECT) {
		held_up(thread, WAIT_NETWORK);
	} else if (class == CALL_CHILD) {
		awaits_event(thread, WAIT_CHILD);
	} else if (class == CALL_SYNC || class == CALL_FILE_SYNC ||
		   (class == CALL_FILE && uninterruptible)) {
		held_up(thread, WAIT_DISK);
	} else if (uninterruptible) {
		held_up(thread, WAIT_OTHER);
	} else {
		awaits_event(thread, class == CALL_SPLICE ? WAIT_PIPE : WAIT_OTHER);
	}
}

__hidden void classify_wait(struct task_struct *task, struct thread *thread, __u32 state)
{
	bool uninterruptible = state & TASK_UNINTERRUPTIBLE;
	bool stopped = is_stopped(task, state);
	bool in_kernel_thread = task->flags & (PF_IO_WORKER | PF_KTHREAD);
	struct call call;

	read_call(task, &call);
	/* A runtime's own wait can come between the wait that brings a request and its read. */
	__u64 place = *(volatile __u64 *)&thread->wait.place;

	if (!construct_is_runtimes_own(thread->vm.wait.construct))
		place = call.sp;
	thread->wait = (struct wait){ .place = place, .slot = call.slot };
	if (uninterruptible && bpf_core_field_exists(task->ioac.read_bytes)) {
		thread->wait.reads_disk = task->ioac.read_bytes != thread->disk_read_bytes;
		thread->disk_read_bytes = task->ioac.read_bytes;
	}
	if (stopped || in_kernel_thread)
		thread->wait.slot = SLOT_NONE; /* the saved registers name no call that goes on */

	if (stopped)
		held_up_by_a_stop(thread);
	else if (call.slot == SLOT_NONE && !in_kernel_thread)
		held_up(thread, WAIT_PAGE_FAULT);
	else if (uninterruptible && bit_of(task, in_iowait))
		held_up(thread, WAIT_DISK);
	else if (in_kernel_thread)
		awaits_work(thread, WAIT_OTHER);
	else if (!thread->vm.wait.construct || !classify_construct(thread))
		classify_call(task, thread, &call, uninterruptible);
	if (call.class >= CALL_READ && call.class <= CALL_FILE_SYNC &&
	    thread->wait.slot != SLOT_NONE && !thread->wait.object)
		set_object_of_file(thread, (__u64)file_of_descriptor(task, call.args[0]));
}
