/* The hooks on sockets, and the table of connections. */
#include "bpf/socket/inbound.h"
#include "bpf/socket/slots.h"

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
	bpf_map_delete_elem(&connections, &key);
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
	struct connection *connection = entry_or_loss(&connections, &key, LOSS_CONNECTIONS);

	if (!connection)
		return NULL;
	if (!connection->direction && direction == DIRECTION_INBOUND)
		take_slot(connection, key);
	connection->direction = direction;
	connection->is_unix = is_unix(sk);
	return connection;
}

/* The target's first read or write on a socket. */
__global int note_first_use(__u64 address)
{
	struct sock *sk = (void *)address;
	enum direction direction = direction_of(sk);

	if (direction != DIRECTION_INBOUND && direction != DIRECTION_OUTBOUND)
		return 0;

	struct connection *connection = create_connection(sk, direction);

	if (!connection)
		return 0;
	if (connection->is_unix)
		connection->inode = inode_of(sk);
	if (direction == DIRECTION_INBOUND) {
		note_port(sk);
		connection->request.key.port = port_of(sk).port;
		if (connection->is_unix && !socket_control.saw_unix)
			socket_control.saw_unix = true;
	} else {
		connection->peer = describe_peer(address);
	}
	connection->request.socket = address;
	connection->used = true;
	return 0;
}

static __always_inline int socket_event(struct thread *thread, __u64 address, long result,
					bool reads)
{
	struct connection *connection = live_connection((void *)address);

	if (!connection || !connection->used) {
		note_first_use(address);
		connection = connection_at((void *)address);
	}
	if (!connection)
		return 0;
	if (reads && connection->direction == DIRECTION_INBOUND)
		inbound_read(connection, thread, address, result);
	else if (connection->direction == DIRECTION_INBOUND)
		inbound_write(connection, thread, address, result);
	else if (reads)
		upstream_done(connection, thread);
	else if (result > 0)
		upstream_write(connection, thread, address);
	return 0;
}

/* A failed or peeking read consumes nothing. 0 is the end of the stream. */
static __always_inline bool read_matters(long result, __u32 flags)
{
	return result >= 0 && !(flags & (MSG_PEEK | MSG_ERRQUEUE));
}

/* address_in() without a helper call: what passes through a map's memory loses its type. */
static __always_inline __u64 address_of(const struct sock *sk, struct thread *thread)
{
	volatile __u64 *scratch = &thread->scratch;

	*scratch = (__u64)sk;
	return *scratch;
}

SEC("?tp_btf/sock_recv_length")
int BPF_PROG(on_socket_read, struct sock *sk, int result, int flags)
{
	struct thread *thread = read_matters(result, flags) ? current_thread() : NULL;

	return thread ? socket_event(thread, address_of(sk, thread), result, true) : 0;
}

SEC("?tp_btf/sock_send_length")
int BPF_PROG(on_socket_write, struct sock *sk, int result, int flags)
{
	struct thread *thread = current_thread();

	return thread ? socket_event(thread, address_of(sk, thread), result, false) : 0;
}

/* Kernels before 6.3 lack the two tracepoints above. */
SEC("?tp_btf/sys_exit")
int BPF_PROG(on_socket_syscall, struct pt_regs *regs, long result)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct thread *thread = thread_of(task);
	struct call call;

	if (!thread)
		return 0;
	read_call(task, &call);

	bool reads = class_reads(call.class);
	__u32 fd = call.args[0], flags = 0;

	if (call.class == CALL_RECVFROM)
		flags = call.args[3];
	else if (call.class == CALL_RECVMSG)
		flags = call.args[2];
	else if (call.class == CALL_SPLICE)
		fd = call.args[2];
	else if (!reads && !class_writes(call.class))
		return 0;
	if (reads && !read_matters(result, flags))
		return 0;

	struct file *file = file_of_descriptor(task, fd);

	if (file_type(file) == S_IFSOCK)
		socket_event(thread, (__u64)sock_of_file(file), result, reads);
	return 0;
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
		connection->stamp_ns = 0; /* it may be left from an earlier socket */
	}
	return 0;
}

static __always_inline int stamp_arrival(struct sock *sk, const void *ctx)
{
	struct connection *connection = connection_at(sk);

	if (!connection || connection->is_unix) {
		prepare_for_stamp(address_in(ctx));
		connection = connection_at(sk);
	}
	if (!connection || connection->direction != DIRECTION_INBOUND || connection->stamp_ns)
		return 0;

	connection->stamp_jiffy = this_jiffy();
	__sync_val_compare_and_swap(&connection->stamp_ns, 0, bpf_ktime_get_ns());
	return 0;
}

/* Runs for every socket on the machine, so the common cases leave first. */
SEC("?tp_btf/sk_data_ready")
int BPF_PROG(on_data_ready, struct sock *sk)
{
	if (!sk->sk_max_ack_backlog || !sk->sk_receive_queue.qlen ||
	    sk->__sk_common.skc_state != TCP_ESTABLISHED)
		return 0;
	return stamp_arrival(sk, ctx);
}

/* Before 6.3. It sees bare acknowledgements too, which are as long as their header. */
SEC("?tp_btf/tcp_probe")
int BPF_PROG(on_tcp_segment, struct sock *sk, struct sk_buff *skb)
{
	const int data_offset_byte = 12;
	__u8 data_offset = 0;

	if (!sk->sk_max_ack_backlog)
		return 0;
	bpf_probe_read_kernel(&data_offset, 1, BPF_CORE_READ(skb, data) + data_offset_byte);
	return skb->len > (data_offset >> 4) * 4U ? stamp_arrival(sk, ctx) : 0;
}

/* A FIN, or a reset. The server's own close has shut the socket down by now. */
SEC("?tp_btf/inet_sock_set_state")
int BPF_PROG(on_tcp_state, struct sock *sk, int old_state, int new_state)
{
	if (old_state == TCP_ESTABLISHED && sk->sk_max_ack_backlog &&
	    (new_state == TCP_CLOSE_WAIT ||
	     (new_state == TCP_CLOSE && sk->sk_shutdown != SHUTDOWN_MASK)))
		note_client_left(connection_at(sk), address_in(ctx));
	return 0;
}

SEC("?tp_btf/tcp_destroy_sock")
int BPF_PROG(on_tcp_destroy, struct sock *sk)
{
	struct connection *connection = connection_at(sk);

	return connection ? forget_connection(connection, address_in(ctx)) : 0;
}
