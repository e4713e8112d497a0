/*
 * Looks at the state of the target's sockets and threads. Events say nothing of a request that
 * never ends, or that came before perfbpf did.
 */
#include "bpf/offcpu/cause.h"
#include "bpf/socket/detect.h"
#include "bpf/socket/state.h"
#include "bpf/survey/types.h"

#define RING_BYTES (2 * 1024 * 1024)
#define MOST_WAITERS 4
#define MOST_OF_A_PROCESS 12000
#define STUCK_NS (500 * NS_PER_MS)
#define MOST_DESCRIPTORS (1 << 20)

struct survey_control survey_control SEC(".bss");

RING_BUFFER(RING_BYTES) survey_records SEC(".maps");

/* Only user space runs a survey, and one at a time. */
struct survey_scratch {
	struct survey_record process, record;
	__u32 listed; /* of the process's sockets */
};

MAP(ARRAY, __u32, struct survey_scratch, 1) survey_scratch SEC(".maps");

static __always_inline bool is_empty(struct wait_queue_head *queue)
{
	struct list_head *head = (void *)queue + bpf_core_field_offset(queue->head);

	return BPF_CORE_READ(head, next) == head;
}

#define member_at(pointer, member) ((void *)(pointer) + bpf_core_field_offset((pointer)->member))

/* Of those that wait on a socket, only an epoll set leaves `private` empty. */
__global int attention_to(__u64 address)
{
	struct socket_wq *queue = BPF_CORE_READ((struct sock *)address, sk_wq);
	struct list_head *head = member_at(queue, wait.head), *node = head;
	enum attention attention = ATTENTION_NONE;

	for (int i = 0; i < MOST_WAITERS; i++) {
		node = BPF_CORE_READ(node, next);
		if (!node || node == head)
			break;

		struct wait_queue_entry *waiter =
			(void *)node - bpf_core_field_offset(struct wait_queue_entry, entry);
		struct eppoll_entry *entry =
			(void *)waiter - bpf_core_field_offset(struct eppoll_entry, wait);

		if (BPF_CORE_READ(waiter, private))
			return ATTENTION_READER;

		struct eventpoll *set = BPF_CORE_READ(entry, base, ep);

		if (!is_empty(member_at(set, wq)) || !is_empty(member_at(set, poll_wait)))
			return ATTENTION_POLLER;
		attention = ATTENTION_POLL_SET;
	}
	return attention;
}

static __always_inline void describe_listener(struct socket_record *record, struct sock *sk)
{
	struct inet_connection_sock *tcp = (void *)sk;
	const struct port_state *port = note_port(sk, port_of(sk));

	record->abandoned = port ? port->abandoned : 0;
	if (record->is_unix) {
		record->count = BPF_CORE_READ(sk, sk_receive_queue.qlen);
		record->progress = (__u64)BPF_CORE_READ(sk, sk_receive_queue.next);
		return;
	}

	struct tcp_sock *oldest =
		(void *)BPF_CORE_READ(tcp, icsk_accept_queue.rskq_accept_head, sk);
	struct tcp_sock *newest =
		(void *)BPF_CORE_READ(tcp, icsk_accept_queue.rskq_accept_tail, sk);

	record->drops = BPF_CORE_READ(sk, sk_drops.counter);
	record->defers_accept = BPF_CORE_READ(tcp, icsk_accept_queue.rskq_defer_accept);
	if (!oldest || !newest)
		return;
	record->count = BPF_CORE_READ(sk, sk_ack_backlog);
	record->progress = mix((__u64)oldest, BPF_CORE_READ(oldest, snd_nxt));
	record->age_ns = ns_since_received(oldest);
	record->youngest_ns = ns_since_received(newest);
	record->has_entry = connection_at((void *)oldest);
}

/* The client's window is shut, so it is the client that is slow and not the network. */
static __always_inline __u32 unsent_bytes(struct tcp_sock *tcp)
{
	return BPF_CORE_READ(tcp, snd_wnd) < BPF_CORE_READ(tcp, mss_cache)
		       ? BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_nxt)
		       : 0;
}

/* As the kernel judges a Unix socket, which is charged for what its peer has not read. */
static __always_inline bool is_unwritable(struct sock *sk)
{
	return BPF_CORE_READ(sk, sk_wmem_alloc.refs.counter) * 4 > BPF_CORE_READ(sk, sk_sndbuf);
}

static __always_inline __u64 unix_peer(struct sock *sk)
{
	return (__u64)BPF_CORE_READ((struct unix_sock *)sk, peer);
}

/* A Unix socket has no clocks. Its client waits for a reply if a thread there sleeps on it. */
static __always_inline bool seems_unanswered(const struct socket_record *record, struct sock *sk)
{
	if (!record->is_unix)
		return peer_spoke_last((void *)sk);
	return record->attention < ATTENTION_POLLER &&
	       attention_to(unix_peer(sk)) >= ATTENTION_POLLER;
}

/* Returns the kind of its record, or RECORD_PROCESS if nothing waits there. */
__global int describe_inbound(struct survey_scratch *scratch, __u64 address)
{
	struct sock *sk = (void *)address;
	struct tcp_sock *tcp = (void *)address;
	const struct connection *connection = connection_of(sk);

	if (!scratch)
		return RECORD_PROCESS;

	struct socket_record *record = &scratch->record.socket;
	struct process_record *process = &scratch->process.process;
	__u64 now_ns = bpf_ktime_get_ns();
	bool is_known = connection && connection->used;

	process->connections++;
	record->has_entry = connection;
	record->progress = connection ? connection->round_trips : 0;
	if (!record->is_unix) {
		record->count = BPF_CORE_READ(tcp, data_segs_out);
		record->bare_acks = BPF_CORE_READ(tcp, segs_out) - record->count;
		record->progress = BPF_CORE_READ(tcp, copied_seq);
		if (record->count) {
			process->replied_ns = min_u64(process->replied_ns, ns_since_sent(tcp));
			process->served += ns_since_sent(tcp) < LATELY_NS;
		}
		if (unsent_bytes(tcp)) {
			record->count = unsent_bytes(tcp);
			return RECORD_UNSENT;
		}
	} else if (is_known && connection->request.awaits_client && is_unwritable(sk)) {
		return RECORD_UNSENT;
	}
	if (connection) {
		record->protocol = protocol_of(connection);
		record->was_quick = connection->request.was_quick;
	}
	if (connection && connection->request.start.reader && !is_one_way_inbound(connection)) {
		record->attention = attention_to(address);
		record->was_read = true;
		record->age_ns = open_for_ns(connection, now_ns);
		record->sending_ns = record->age_ns -
				     min_u64(complete_for_ns(connection, now_ns), record->age_ns);
		return RECORD_UNANSWERED;
	}
	if (has_unread_bytes(sk, record->is_unix)) {
		record->age_ns = unread_for_ns(connection, sk, now_ns);
		return RECORD_UNREAD;
	}
	if (is_known || BPF_CORE_READ(sk, sk_shutdown) == SHUTDOWN_MASK)
		return RECORD_PROCESS;
	record->attention = attention_to(address);
	record->age_ns = record->is_unix ? 0 : ns_since_received(tcp);
	return seems_unanswered(record, sk) ? RECORD_UNANSWERED : RECORD_PROCESS;
}

__global int describe_outbound(struct survey_scratch *scratch, __u64 address)
{
	struct sock *sk = (void *)address;
	struct tcp_sock *tcp = (void *)address;
	const struct connection *connection = connection_of(sk);

	if (!scratch)
		return RECORD_PROCESS;

	struct socket_record *record = &scratch->record.socket;

	if (connection && connection->used) {
		record->was_read = true;
		record->progress = connection->called_ns;
		record->age_ns = bpf_ktime_get_ns() - connection->called_ns;
		return connection->caller ? RECORD_UPSTREAM : RECORD_PROCESS;
	}
	if (record->is_unix)
		return !BPF_CORE_READ(sk, sk_shutdown) &&
				       attention_to(address) >= ATTENTION_POLLER &&
				       attention_to(unix_peer(sk)) == ATTENTION_NONE
			       ? RECORD_UPSTREAM
			       : RECORD_PROCESS;
	if (BPF_CORE_READ(sk, __sk_common.skc_state) == TCP_SYN_SENT)
		return RECORD_UPSTREAM;
	record->age_ns = ns_since_sent(tcp);
	record->progress = BPF_CORE_READ(tcp, write_seq);
	if (!BPF_CORE_READ(tcp, data_segs_out))
		return RECORD_PROCESS;
	return !BPF_CORE_READ(tcp, data_segs_in) || record->age_ns < ns_since_received(tcp)
		       ? RECORD_UPSTREAM
		       : RECORD_PROCESS;
}

static __always_inline void submit(struct survey_record *record)
{
	if (bpf_ringbuf_output(&survey_records, record, sizeof(*record), BPF_RB_NO_WAKEUP))
		count_loss(LOSS_SURVEY_RECORDS, 1);
}

__global int survey_file(__u64 address)
{
	struct survey_scratch *scratch = only_entry(&survey_scratch);
	struct file *file = (void *)address;

	if (!scratch || !file || file_type(file) != S_IFSOCK)
		return 0;

	struct sock *sk = sock_of_file(file);
	struct survey_record *record = &scratch->record;
	enum direction direction = direction_of(sk);

	if (direction == DIRECTION_NONE)
		return 0;
	record->socket = (struct socket_record){ .address = (__u64)sk, .is_unix = is_unix(sk) };
	record->kind = RECORD_PROCESS;
	if (BPF_CORE_READ(sk, __sk_common.skc_state) == TCP_LISTEN) {
		record->kind = RECORD_LISTENER;
		describe_listener(&record->socket, sk);
	} else if (direction == DIRECTION_INBOUND) {
		record->kind = describe_inbound(scratch, (__u64)sk);
	} else if (direction == DIRECTION_OUTBOUND) {
		record->kind = describe_outbound(scratch, (__u64)sk);
		scratch->process.process.upstream += record->kind == RECORD_UPSTREAM;
	}
	if (record->kind == RECORD_PROCESS)
		return 0;
	/* One process must not fill the ring, at the cost of all after it. */
	if (record->kind != RECORD_LISTENER && scratch->listed++ >= MOST_OF_A_PROCESS) {
		count_loss(LOSS_SURVEY_RECORDS, 1);
		return 0;
	}
	record->socket.port = port_of(sk);
	read_peer(sk, &record->socket.peer);
	submit(record);
	return 0;
}

static long visit_descriptor(__u32 fd, __u64 *files)
{
	__u64 file = 0;

	bpf_probe_read_kernel(&file, sizeof(file), (void *)(*files + fd * sizeof(file)));
	survey_file(file);
	return 0;
}

static __always_inline void survey_files(struct survey_scratch *scratch, struct task_struct *task)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	__u64 files = (__u64)BPF_CORE_READ(table, fd);

	scratch->listed = 0;
	scratch->process.kind = RECORD_PROCESS;
	scratch->process.process = (struct process_record){ .replied_ns = FOREVER_NS };
	bpf_loop(min_u64(BPF_CORE_READ(table, max_fds), MOST_DESCRIPTORS), visit_descriptor, &files,
		 0);
	if (scratch->process.process.connections)
		submit(&scratch->process);
}

/* perfbpf has only just got a CPU itself, so its own time of that is the scheduler's now. */
static __always_inline __u64 asleep_ns(struct task_struct *task)
{
	struct task_struct *self = bpf_get_current_task_btf();

	if (!bpf_core_field_exists(task->sched_info.last_arrival))
		return 0;

	__u64 now_ns = self->sched_info.last_arrival, then_ns = task->sched_info.last_arrival;

	return then_ns && then_ns < now_ns ? now_ns - then_ns : 0;
}

static __always_inline bool polls(const struct thread *thread)
{
	enum call_class class = class_of_slot(thread->wait.slot);

	return thread->state == THREAD_WAITING && class >= CALL_ACCEPT && class <= CALL_SELECT;
}

static __always_inline __u64 last_turn_ns(struct thread *thread)
{
	const struct offcpu_interval *last = interval_at(thread, thread->newest_interval);
	__u64 read_ns = thread->totals.requests_read
				? survey_control.now_ns - ns_since_jiffy(thread->read_jiffy)
				: 0;

	return max_u64(read_ns, last->parked ? last->woken_ns : 0);
}

static __always_inline void survey_thread(struct survey_scratch *scratch, struct task_struct *task,
					  struct thread *thread)
{
	struct thread_record *record = &scratch->record.thread;

	scratch->record.kind = RECORD_THREAD;
	*record = (struct thread_record){
		.state_ns =
			survey_control.now_ns - min_u64(thread->since_ns, survey_control.now_ns),
		.replied_ns = thread->totals.replied_jiffy
				      ? ns_since_jiffy(thread->totals.replied_jiffy)
				      : FOREVER_NS,
		.relayed_ns = thread->relayed_ns
				      ? survey_control.now_ns -
						min_u64(thread->relayed_ns, survey_control.now_ns)
				      : FOREVER_NS,
		.turned_ns = survey_control.now_ns -
			     min_u64(last_turn_ns(thread), survey_control.now_ns),
		.asleep_ns = asleep_ns(task),
		.tid = thread->totals.tid,
		.cause = thread->wait.cause,
		.siblings = task->signal->live.counter,
		.waits = thread->state == THREAD_WAITING,
		.for_work = thread->wait.parks || thread->wait.role == ROLE_FOR_WORK,
		.reason = thread->wait.reason,
		.serves = thread->totals.serves,
		.has_request = has_request(thread),
		.polls = polls(thread),
		.stopped = is_stopped(task, task->__state),
	};
	BPF_CORE_READ_INTO(&record->name, task, comm);
	submit(&scratch->record);
}

/* One that was found asleep has its own stack already. */
static __always_inline bool is_stuck(const struct thread *thread)
{
	return thread->state == THREAD_WAITING && thread->since_ns > window.start_ns &&
	       (thread->wait.role == ROLE_ON_PATH || thread->wait.is_mutex) &&
	       !thread->wait.parks && thread->since_ns + STUCK_NS < survey_control.now_ns;
}

/* Threads that do not serve only help to explain a hang, so they never crowd out the evidence. */
static __always_inline bool has_room_for_others(void)
{
	return survey_control.is_last &&
	       bpf_ringbuf_query(&survey_records, BPF_RB_AVAIL_DATA) < RING_BYTES / 2;
}

SEC("iter/task")
int survey_tasks(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct survey_scratch *scratch = only_entry(&survey_scratch);

	if (!task || !scratch)
		return 0;
	if (!survey_control.now_ns) {
		survey_control.now_ns = bpf_ktime_get_ns();
		survey_control.jiffy = bpf_jiffies64();
		forget_closed_unix_sockets();
	}

	struct thread *thread = thread_of(task);

	if (!thread || task->flags & PF_KTHREAD)
		return 0;
	if (survey_control.is_last && is_stuck(thread) && separate_cause(thread))
		snapshot_sleeper(task, thread);
	scratch->process.process_id = scratch->record.process_id = thread->totals.process_id;
	if (thread->totals.serves || polls(thread) || task->pid == task->tgid ||
	    has_room_for_others())
		survey_thread(scratch, task, thread);
	if (task->pid == task->tgid)
		survey_files(scratch, task);
	return 0;
}
