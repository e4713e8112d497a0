/* What a socket itself says of its traffic, also of that from before perfbpf came. */
#pragma once

#include "bpf/socket/arrival.h"

static __always_inline bool has_unread_bytes(struct sock *sk, bool on_unix)
{
	struct tcp_sock *tcp = (void *)sk;

	if (on_unix)
		return BPF_CORE_READ(sk, sk_receive_queue.qlen);

	__u32 unread = BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, copied_seq);

	/* A FIN takes a place in the sequence too. */
	return unread > 1 || (unread && !(BPF_CORE_READ(sk, sk_shutdown) & RCV_SHUTDOWN));
}

static __always_inline __u64 ns_since_received(struct tcp_sock *tcp)
{
	return ns_since_jiffy(BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime));
}

static __always_inline __u64 ns_since_sent(struct tcp_sock *tcp)
{
	return ns_since_jiffy(BPF_CORE_READ(tcp, lsndtime));
}

/*
 * Whether the last bytes came in or went out. Within one jiffy, the mode of delayed
 * acknowledgements tells: a prompt reply turns `pingpong` on, and bytes that had to be acknowledged
 * without a reply turn it off.
 */
static __always_inline bool peer_spoke_last(struct tcp_sock *tcp)
{
	__s32 later =
		BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime) - BPF_CORE_READ(tcp, lsndtime);

	if (!BPF_CORE_READ(tcp, data_segs_in))
		return false;
	if (!BPF_CORE_READ(tcp, data_segs_out))
		return true;
	return later ? later > 0 : !BPF_CORE_READ(tcp, inet_conn.icsk_ack.pingpong);
}

/* How long the unread bytes have lain, at least. `connection` may be NULL. */
static __always_inline __u64 unread_for_ns(const struct connection *connection, struct sock *sk,
					   __u64 now_ns)
{
	__u64 stamp_ns = connection ? unread_stamp_ns(connection) : 0;

	if (stamp_ns)
		return now_ns - min_u64(stamp_ns, now_ns);
	return is_unix(sk) ? 0 : ns_since_received((void *)sk);
}

static __always_inline __u64 open_for_ns(const struct connection *connection, __u64 now_ns)
{
	return now_ns - min_u64(arrival_of(&connection->request.start, now_ns), now_ns);
}

/* The server owes nothing while it is still being sent the request. */
static __always_inline __u64 complete_for_ns(const struct connection *connection, __u64 now_ns)
{
	return connection->request.in_parts ? ns_since_jiffy(connection->part_jiffy)
					    : open_for_ns(connection, now_ns);
}
