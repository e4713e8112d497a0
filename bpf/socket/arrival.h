/* When a request arrived that no hook has stamped. */
#pragma once

#include "bpf/socket/connection.h"

/* By TCP's own clocks, or else now. */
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
