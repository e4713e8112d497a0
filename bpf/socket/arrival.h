/* When a request arrived. */
#pragma once

#include "bpf/socket/connection.h"

/* Bytes have come. On a busy server that is on another CPU, so this touches nothing else. */
static __always_inline void stamp(struct stamps *stamps, __u64 now_ns)
{
	__u32 read = stamps->reads + 1;
	struct stamp *next = stamp_of_read(stamps, read);

	stamps->last_ns = now_ns;
	if (next->read == read)
		return;
	next->ns = now_ns;
	next->jiffy = this_jiffy();
	barrier();
	next->read = read;
}

/* Of the oldest unread bytes, or 0. */
static __always_inline __u64 unread_stamp_ns(const struct connection *connection)
{
	const struct stamp *next =
		stamp_of_read(&connection->request.stamps, connection->reads + 1);

	return next->read == connection->reads + 1 ? next->ns : 0;
}

/* For a request that no hook has stamped: by TCP's own clocks, or else now. */
static __always_inline void read_arrival(struct request_start *start,
					 const struct connection *connection, __u64 address)
{
	struct tcp_sock *tcp = (void *)address;

	*start = (struct request_start){ .arrived_jiffy = this_jiffy() };
	if (connection->is_unix)
		return;
	start->arrived_jiffy = BPF_CORE_READ(tcp, inet_conn.icsk_ack.lrcvtime);
	start->arrived_ns = NS_PER_US * BPF_CORE_READ(tcp, tcp_mstamp);
}
