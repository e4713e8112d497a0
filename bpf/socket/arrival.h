/* When a request arrived. */
#pragma once

#include "bpf/socket/connection.h"

/*
 * By TCP's own clocks, or else now. A tracepoint also gives the socket as the pointer `typed`,
 * through which a load costs no call; else that is NULL.
 */
static __always_inline void read_arrival(struct request_start *start,
					 const struct connection *connection, __u64 address,
					 struct sock *typed)
{
	start->stamped = false;
	if (connection->is_unix) {
		start->arrived_jiffy = this_jiffy();
		start->arrived_ns = 0;
		return;
	}

	struct tcp_sock *tcp = typed ? bpf_skc_to_tcp_sock(typed) : NULL;
	struct tcp_sock *untyped = (void *)address;

	start->arrived_jiffy = tcp ? tcp->inet_conn.icsk_ack.lrcvtime
				   : BPF_CORE_READ(untyped, inet_conn.icsk_ack.lrcvtime);
	start->arrived_ns =
		NS_PER_US * (tcp ? tcp->tcp_mstamp : BPF_CORE_READ(untyped, tcp_mstamp));
}

/* Tells user space whether the hook that stamps arrivals is needed. `stamp_ns` may be 0. */
static __always_inline void compare_arrival(const struct connection *connection, __u64 address,
					    __u64 stamp_ns, __u64 now_ns)
{
	struct request_start start;

	/* Mixed, since a clock's low bits may be constant. */
	if (mix(0, now_ns) % ARRIVAL_SAMPLE_EVERY)
		return;
	tally(TALLY_ARRIVALS_SAMPLED, 1);
	if (!stamp_ns && !connection->is_unix)
		return;
	read_arrival(&start, connection, address, NULL);

	__u64 estimate_ns = checked_time(start.arrived_ns, start.arrived_jiffy, now_ns);
	__u64 error_ns = max_u64(estimate_ns, stamp_ns) - min_u64(estimate_ns, stamp_ns);

	tally(TALLY_ARRIVALS_COMPARED, 1);
	tally(TALLY_ARRIVALS_AGREED, !connection->is_unix && 2 * error_ns < now_ns - stamp_ns);
}
