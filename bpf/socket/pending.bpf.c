#include "bpf/socket/pending.h"

#include "bpf/socket/detect.h"
#include "bpf/socket/state.h"

/* A client that shuts down its half right behind the request still wants the reply. */
#define LEAST_PATIENCE_NS (10 * NS_PER_MS)

/* Makes the overtaken request the connection's own for a moment. Returns the one that was. */
static __always_inline struct request_start recall_overtaken(struct connection *connection)
{
	struct request_start newer = connection->request.start;

	connection->request.start = connection->overtaken;
	connection->has_overtaken = false;
	return newer;
}

int answer_overtaken(struct connection *connection, struct thread *thread)
{
	if (!connection || !thread)
		return 0;

	struct request_start newer = recall_overtaken(connection);

	count_answer(&connection->request, thread, newer.read_ns);
	connection->request.start = newer;
	connection->request.counted = false;
	return 0;
}

__global int abandon_overtaken(struct connection *connection, __u64 now_ns)
{
	if (!connection || !connection->has_overtaken)
		return 0;

	struct request_start newer = recall_overtaken(connection);

	count_loss(LOSS_REQUESTS, 1);
	request_abandon(&connection->request, now_ns);
	connection->request.start = newer;
	return 0;
}

int abandon_requests(struct connection *connection)
{
	if (!connection)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns();

	if (connection->client_left && !is_one_way_inbound(connection) &&
	    (connection->request.start.reader || unread_stamp_ns(connection)))
		tally(TALLY_NEVER_ANSWERED, 1);
	abandon_overtaken(connection, now_ns);
	give_up_request(connection, now_ns);
	return 0;
}

static __always_inline __u64 waited_ns(const struct connection *connection, struct sock *sk)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (connection && is_one_way_inbound(connection))
		return 0;

	bool is_open = connection && connection->request.start.reader;

	/* Last words may be a goodbye after a message that needs no reply. TLS has them always. */
	if (is_open && protocol_of(connection) == PROTOCOL_TLS)
		return open_for_ns(connection, now_ns);
	if (has_unread_bytes(sk, is_unix(sk)))
		return unread_for_ns(connection, sk, now_ns);
	if (is_open)
		return is_unix(sk) ? complete_for_ns(connection, now_ns)
				   : ns_since_received((void *)sk);
	if (is_unix(sk) || (connection && connection->used))
		return 0;

	/* Nobody has accepted it, or its first request was read before the hooks were there. */
	struct tcp_sock *tcp = (void *)sk;
	bool waits = !BPF_CORE_READ(sk, sk_socket) ||
		     (BPF_CORE_READ(tcp, data_segs_in) && !BPF_CORE_READ(tcp, data_segs_out));

	return waits ? ns_since_received(tcp) : 0;
}

int note_client_left(struct connection *connection, __u64 address)
{
	struct sock *sk = (void *)address;
	struct port_state *port = known_port(sk);

	if (!port || !window_is_open() || (connection && connection->client_left))
		return 0;
	if (connection)
		connection->client_left = true;
	if (waited_ns(connection, sk) >= LEAST_PATIENCE_NS)
		atomic_add(&port->abandoned, 1);
	return 0;
}
