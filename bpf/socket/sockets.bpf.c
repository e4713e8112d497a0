/* The hooks on sockets, and the table of connections. */
#include "bpf/socket/datagrams.h"
#include "bpf/socket/routine.h"
#include "bpf/socket/slots.h"
#include "bpf/stack/snapshot.h"

#define SOME_BYTES 100 /* of a splice, where only the next will tell how many */

/* Ends whatever is open on it, and deletes it. `key` is its socket's address. */
__global int forget_connection(struct connection *connection, __u64 key)
{
	if (!connection)
		return 0;
	if (connection->direction == DIRECTION_INBOUND) {
		abandon_requests(connection);
		free_slot(connection);
	} else {
		upstream_done(connection, NULL);
	}
	if (trace_settings.enabled)
		trace_close(connection);
	connection->summary.unanswered_reads = 0; /* user space also walks the free homes */
	table_remove(connections, key);
	return 0;
}

__global int forget_if_closed(__u32 index)
{
	struct sock *sk = socket_in_slot(index);
	struct connection *connection = sk ? connection_at(sk) : NULL;

	return connection && is_stale(connection, sk) ? forget_connection(connection, (__u64)sk)
						      : 0;
}

static long visit_slot(__u32 index, void *unused)
{
	forget_if_closed(index);
	return 0;
}

int forget_closed_unix_sockets(void)
{
	if (socket_control.saw_unix)
		bpf_loop(min_u64(socket_control.slots_made, CONNECTION_SLOTS), visit_slot, NULL, 0);
	return 0;
}

static __always_inline struct connection *live_connection(struct sock *sk)
{
	struct connection *connection = connection_at(sk);

	if (!connection || !is_stale(connection, sk))
		return connection;
	forget_connection(connection, (__u64)sk);
	return NULL;
}

static __always_inline struct connection *create_connection(struct sock *sk,
							    enum direction direction)
{
	__u64 key = (__u64)sk;
	struct connection *connection = table_add(connections, key, LOSS_CONNECTIONS);

	if (!connection)
		return NULL;
	if (!connection->direction && direction == DIRECTION_INBOUND)
		take_slot(connection, key);
	connection->direction = direction;
	connection->request.stamps.wanted = direction == DIRECTION_INBOUND;
	connection->is_unix = is_unix(sk);
	return connection;
}

/* The target's first read or write on a socket. */
__global int note_first_use(__u64 address)
{
	struct sock *sk = (void *)address;
	const struct connection *known = live_connection(sk);
	enum direction direction = known && known->used ? DIRECTION_NONE : direction_of(sk);

	if (direction != DIRECTION_INBOUND && direction != DIRECTION_OUTBOUND)
		return 0;

	struct connection *connection = create_connection(sk, direction);

	if (!connection)
		return 0;
	if (connection->is_unix)
		connection->inode = inode_of(sk);
	if (direction == DIRECTION_INBOUND) {
		struct port_key port = port_of(sk);

		note_port(sk, port);
		if (trace_settings.enabled && !trace_control.serves)
			trace_control.serves = true;
		connection->request.key.port = port.port;
		if (connection->is_unix && !socket_control.saw_unix)
			socket_control.saw_unix = true;
	} else {
		connection->peer = describe_peer(address);
	}
	connection->request.socket = address;
	connection->trace.serial = new_serial();
	connection->used = true;
	return 0;
}

/* Global, so that the verifier checks them once, wherever the thread and the connection lie. */
__global int on_request(struct connection *connection, struct thread *thread, __u64 address,
			long bytes)
{
	if (!connection || !thread)
		return 0;

	__u32 round_trips = connection->round_trips;

	connection->routine = ROUTINE_NONE;
	inbound_read(connection, thread, address, bytes);
	if (trace_settings.enabled && bytes)
		trace_read(connection, thread, bytes, connection->round_trips != round_trips);
	return 0;
}

__global int on_reply(struct connection *connection, struct thread *thread, __u64 address,
		      long bytes)
{
	if (!connection || !thread)
		return 0;

	bool overtaken = connection->has_overtaken, was_open = connection->request.start.reader;

	connection->routine = ROUTINE_NONE;
	inbound_write(connection, thread, address, bytes);
	if (trace_settings.enabled && bytes > 0)
		trace_write(connection, thread, bytes,
			    overtaken || (was_open && !connection->request.start.reader),
			    overtaken);
	predict_routine(connection);
	return 0;
}

__global int on_return(struct connection *connection, struct thread *thread, long bytes)
{
	if (!connection || !thread)
		return 0;
	upstream_done(connection, thread);
	if (trace_settings.enabled && bytes > 0)
		trace_return(connection, thread, bytes);
	return 0;
}

/* Returns the mark of a stack that is to be taken, or 0. */
__global int on_call(struct connection *connection, struct thread *thread, __u64 address,
		     long bytes)
{
	if (!connection || !thread || bytes <= 0)
		return 0;

	bool begins = !connection->caller;

	upstream_write(connection, thread, address);
	if (!trace_settings.enabled)
		return 0;
	if (begins && connection->caller && trace_control.serves && detection_is_due(connection))
		protocol_detect(connection, bytes);
	return trace_call(connection, thread, bytes, begins);
}

/* OpenSSL is called again with the same bytes, after a write that the socket could not take. */
__global int note_for_plaintext(struct connection *connection, struct thread *thread, __u64 address,
				long result, __u32 reads)
{
	if (!connection || !thread)
		return 0;
	struct thread_tls *tls = &thread->tls;
	struct connection_trace *trace = &connection->trace;
	bool is_retry = trace->blocked && trace->told.address == tls->written.address &&
			trace->told.length == tls->written.length;

	if (reads) {
		tls->socket = address;
		tls->has_read = true;
	} else {
		trace->blocked = result == -EAGAIN && (is_retry || !tls->written.length);
	}
	if (reads || is_retry || result <= 0 || protocol_of(connection) != PROTOCOL_TLS)
		tls->written.length = 0;
	if (!tls->written.length)
		return 0;
	trace->told = tls->written;
	if (connection->direction != DIRECTION_INBOUND && trace_control.serves)
		detect_streams(connection, tls->written.address, tls->written.length);
	return 0;
}

/* `inode` is that of a Unix socket, or 0. Returns the mark of a stack to be taken, or 0. */
static __always_inline int socket_event(struct thread *thread, __u64 address, __u64 inode,
					long result, bool reads)
{
	struct connection *connection = table_find(connections, address);

	if (connection && connection->inode == inode &&
	    (reads ? read_routinely(connection, thread, (void *)address, result)
		   : write_routinely(connection, thread, result)))
		return 0;
	if (!connection || !connection->used || connection->inode != inode) {
		note_first_use(address);
		connection = table_find(connections, address);
	}
	if (!connection)
		return 0;
	if (trace_settings.has_plaintext)
		note_for_plaintext(connection, thread, address, result, reads);
	if (connection->direction != DIRECTION_INBOUND)
		return reads ? on_return(connection, thread, result)
			     : on_call(connection, thread, address, result);
	if (reads)
		on_request(connection, thread, address, result);
	else
		on_reply(connection, thread, address, result);
	return 0;
}

/* Not inline, or its large frame would count towards the deepest calls of its callers. */
static __noinline int take_call_stack(void *ctx, const struct thread *thread, __u32 mark)
{
	struct snapshot_subject subject = subject_of(thread, SNAPSHOT_CALL);
	__u64 began_ns = bpf_ktime_get_ns();

	subject.mark = mark;
	if (ring_has_room())
		take_snapshot(ctx, &subject, LOSS_WAIT_STACKS);
	return end_work(COST_TRACING, began_ns);
}

static __always_inline int take_stack_if_marked(void *ctx, const struct thread *thread, __u32 mark)
{
	return trace_settings.takes_stacks && mark ? take_call_stack(ctx, thread, mark) : 0;
}

/* A failed or peeking read consumes nothing. 0 is the end of the stream. */
static __always_inline bool read_matters(long result, __u32 flags)
{
	return result >= 0 && !(flags & (MSG_PEEK | MSG_ERRQUEUE));
}

static __always_inline __u64 key_of_socket(struct sock *sk)
{
	__u64 address = address_of(sk);

	return sk->sk_protocol == IPPROTO_MPTCP ? (__u64)first_subflow((void *)address) : address;
}

/* As inode_of(), but without a call: `sk` has its type. */
static __always_inline __u64 unix_inode(struct sock *sk)
{
	return sk->__sk_common.skc_family == AF_UNIX ? sk->sk_socket->file->f_inode->i_ino : 0;
}

static __always_inline bool counts_datagrams(const struct sock *sk)
{
	return trace_settings.enabled && sk->sk_protocol == IPPROTO_UDP &&
	       sk->sk_type == SOCK_DGRAM;
}

/* The shortest way to a routine request, for the runs that are not to be timed. */
static __always_inline bool is_done_at_once(struct sock *sk, long result, bool reads)
{
	__u64 task = bpf_get_current_task(), address = address_of(sk);

	if (!is_at_home(threads, task) || !is_at_home(connections, address))
		return false;

	struct thread *thread = value_at_home(threads, task);
	struct connection *connection = value_at_home(connections, address);

	if (!thread || !connection || thread->runs >= TIMED_RUN_EVERY - 1 ||
	    (connection->inode && connection->inode != unix_inode(sk)) ||
	    !(reads ? read_routinely(connection, thread, (void *)address, result)
		    : write_routinely(connection, thread, result)))
		return false;
	thread->runs++;
	return true;
}

SEC("?tp_btf/sock_recv_length")
int BPF_PROG(on_socket_read, struct sock *sk, int result, int flags)
{
	if (read_matters(result, flags) && is_done_at_once(sk, result, true))
		return 0;

	struct thread *thread = current_thread();

	if (!thread)
		return 0;

	__u64 run = begin_run_in_turn(&thread->runs);

	if (counts_datagrams(sk))
		datagram_read(thread, key_of_socket(sk), read_matters(0, flags) ? result : -1);
	else if (read_matters(result, flags))
		socket_event(thread, key_of_socket(sk), unix_inode(sk), result, true);
	return end_timed_run(COST_SOCKETS, run);
}

SEC("?tp_btf/sock_send_length")
int BPF_PROG(on_socket_write, struct sock *sk, int result, int flags)
{
	if (is_done_at_once(sk, result, false))
		return 0;

	struct thread *thread = current_thread();

	if (!thread)
		return 0;

	__u64 run = begin_run_in_turn(&thread->runs);

	if (counts_datagrams(sk))
		datagram_written(thread, key_of_socket(sk), result);
	else
		take_stack_if_marked(
			ctx, thread,
			socket_event(thread, key_of_socket(sk), unix_inode(sk), result, false));
	return end_timed_run(COST_SOCKETS, run);
}

/* The only sign of a splice from a socket. It runs at every read of TCP, so it comes late. */
SEC("?tp_btf/tcp_rcv_space_adjust")
int BPF_PROG(on_tcp_consumed, struct sock *sk)
{
	struct thread *thread = current_thread();

	if (!thread)
		return 0;
	__u64 address = key_of_socket(sk);
	struct tcp_sock *tcp = (void *)address;
	struct connection *connection = connection_at((void *)address);
	__u32 copied_seq = BPF_CORE_READ(tcp, copied_seq);
	__u32 bytes = !connection	       ? BPF_CORE_READ(tcp, bytes_received)
		      : connection->copied_seq ? copied_seq - connection->copied_seq
		      : unread_stamp_ns(connection) || connection->caller ? SOME_BYTES
									  : 0;

	if ((__s32)bytes > 0 &&
	    !(bytes == 1 && BPF_CORE_READ((struct sock *)address, sk_shutdown)) &&
	    class_of_task(bpf_get_current_task_btf()) == CALL_SPLICE)
		socket_event(thread, address, 0, bytes, true);
	connection = connection_at((void *)address);
	if (connection)
		connection->copied_seq = copied_seq;
	return 0;
}

static __always_inline int take_socket_call(void *ctx, struct task_struct *task,
					    struct thread *thread, long result)
{
	struct call call;

	read_call(task, &call);
	bool reads = class_reads(call.class);
	bool is_batch = call.class == CALL_RECVMMSG || call.class == CALL_SENDMMSG;
	__u32 flags = 0;

	if (call.class == CALL_RECVFROM || call.class == CALL_RECVMMSG)
		flags = call.args[3];
	else if (call.class == CALL_RECVMSG)
		flags = call.args[2];
	else if (!reads && !class_writes(call.class) && call.class != CALL_SPLICE)
		return 0;
	struct file *file = file_of_descriptor(task, call.args[0]);

	/* One end of a splice is a pipe. */
	if (call.class == CALL_SPLICE && !(reads = file_type(file) == S_IFSOCK))
		file = file_of_descriptor(task, call.args[2]);
	if ((reads && !read_matters(result, flags)) || file_type(file) != S_IFSOCK)
		return 0;
	struct sock *sk = sock_of_file(file);

	if (trace_settings.enabled && BPF_CORE_READ(sk, sk_protocol) == IPPROTO_UDP &&
	    BPF_CORE_READ(sk, sk_type) == SOCK_DGRAM)
		return datagrams_of_call(thread, (__u64)sk, result, reads);
	if (is_batch && result > 0)
		result = message_bytes(call.args[1], 0);
	return take_stack_if_marked(
		ctx, thread,
		socket_event(thread, (__u64)sk, is_unix(sk) ? inode_of(sk) : 0, result, reads));
}

/* Kernels before 6.3 lack the first two tracepoints above. */
SEC("?tp_btf/sys_exit")
int BPF_PROG(on_socket_syscall, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);

	if (!thread)
		return 0;

	__u64 run = begin_run_in_turn(&thread->runs);

	take_socket_call(ctx, task, thread, result);
	return end_timed_run(COST_SOCKETS, run);
}

/* Data for a socket that the target has not used yet, or for a Unix one, whose entry may be old. */
__global int prepare_for_stamp(__u64 address)
{
	struct sock *sk = (void *)address;
	struct connection *connection = live_connection(sk);

	if (!connection) {
		if (known_port(sk) && direction_of(sk) == DIRECTION_INBOUND)
			create_connection(sk, DIRECTION_INBOUND);
	} else if (!connection->used && BPF_CORE_READ(sk, sk_receive_queue.qlen) == 1) {
		/* It may be left from an earlier socket. */
		stamp_of_read(&connection->request.stamps, connection->reads + 1)->read = 0;
	}
	return 0;
}

/* Memory of a closed socket's is not used again within the jiffy: it is freed through RCU. */
static __always_inline bool is_same_unix_socket(struct stamps *stamps, struct sock *sk)
{
	__u64 socket = address_of(sk->sk_socket), last = stamps->socket;

	stamps->socket = socket;
	return socket && socket == last &&
	       stamp_of_read(stamps, stamps->reads)->jiffy == this_jiffy();
}

/* `now_ns` is 0 for the clock to be read if that is needed. */
static __always_inline int stamp_arrival(struct sock *sk, bool on_unix, __u64 now_ns)
{
	struct connection *connection = connection_at(sk);

	if (!connection || (on_unix && !is_same_unix_socket(&connection->request.stamps, sk))) {
		prepare_for_stamp(address_of(sk));
		connection = connection_at(sk);
	}
	if (connection && connection->request.stamps.wanted)
		stamp(&connection->request.stamps, now_ns ?: bpf_ktime_get_ns());
	return 0;
}

/* Runs for every socket on the machine, so the common cases leave first. */
SEC("?tp_btf/sk_data_ready")
int BPF_PROG(on_data_ready, struct sock *sk)
{
	bool on_unix = sk->__sk_common.skc_family == AF_UNIX;

	if (!*mark_of_port(on_unix ? PORT_UNIX : sk->__sk_common.skc_num) ||
	    !sk->sk_max_ack_backlog || !sk->sk_receive_queue.qlen ||
	    sk->__sk_common.skc_state != TCP_ESTABLISHED)
		return 0;
	if (on_unix) {
		const struct unix_sock *local = bpf_skc_to_unix_sock(sk);

		return local && local->addr ? stamp_arrival(sk, true, 0) : 0;
	}

	/* TCP has just read the clock. */
	const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sk);

	return tcp ? stamp_arrival(sk, false, tcp->tcp_clock_cache) : 0;
}

/* Before 6.3. It sees bare acknowledgements too, which are as long as their header. */
SEC("?tp_btf/tcp_probe")
int BPF_PROG(on_tcp_segment, struct sock *sk, struct sk_buff *skb)
{
	const int data_offset_byte = 12;
	__u8 data_offset = 0;

	if (!*mark_of_port(sk->__sk_common.skc_num) || !sk->sk_max_ack_backlog)
		return 0;
	bpf_probe_read_kernel(&data_offset, 1, BPF_CORE_READ(skb, data) + data_offset_byte);
	return skb->len > (data_offset >> 4) * 4U ? stamp_arrival(sk, false, 0) : 0;
}

/* A FIN, or a reset. The server's own close has shut the socket down by now. */
SEC("?tp_btf/inet_sock_set_state")
int BPF_PROG(on_tcp_state, struct sock *sk, int old_state, int new_state)
{
	if (old_state == TCP_ESTABLISHED && sk->sk_max_ack_backlog &&
	    (new_state == TCP_CLOSE_WAIT ||
	     (new_state == TCP_CLOSE && sk->sk_shutdown != SHUTDOWN_MASK)))
		note_client_left(connection_at(sk), address_of(sk));
	return 0;
}

SEC("?tp_btf/tcp_destroy_sock")
int BPF_PROG(on_tcp_destroy, struct sock *sk)
{
	struct connection *connection = connection_at(sk);

	if (!connection)
		return 0;

	struct thread *thread = current_thread();
	__u64 run = thread ? begin_run_in_turn(&thread->runs) : 0;

	forget_connection(connection, address_of(sk));
	return end_timed_run(COST_SOCKETS, run);
}
