/* When a request arrived, by TCP's own clocks. */
#pragma once

#include "bpf/socket/connection.h"

/*
 * lrcvtime is right, but in jiffies. tcp_mstamp is finer, but any later segment, and on some
 * kernels the read itself, moves it: it is trusted if the two agree. A tracepoint also gives the
 * socket as the pointer `typed`, through which a load costs no call; else that is NULL.
 */
static __always_inline __u64 estimate_arrival(const struct connection *connection, __u64 address,
					      struct sock *typed, __u64 now_ns)
{
	if (connection->is_unix)
		return now_ns;

	struct tcp_sock *tcp = typed ? bpf_skc_to_tcp_sock(typed) : NULL;
	struct tcp_sock *untyped = (void *)address;
	__u32 received = tcp ? tcp->inet_conn.icsk_ack.lrcvtime
			     : BPF_CORE_READ(untyped, inet_conn.icsk_ack.lrcvtime);
	__u64 stamp_us = tcp ? tcp->tcp_mstamp : BPF_CORE_READ(untyped, tcp_mstamp);
	__u64 coarse_ns = (__u64)((__u32)bpf_jiffies64() - received) * settings.jiffy_ns;
	__u64 fine_ns = now_ns - min_u64(stamp_us * NS_PER_US, now_ns);
	bool agree = fine_ns + settings.jiffy_ns >= coarse_ns &&
		     fine_ns <= coarse_ns + settings.jiffy_ns;

	return now_ns - min_u64(agree ? fine_ns : coarse_ns, now_ns);
}

/* Tells user space whether the hook that stamps arrivals is needed. `stamp_ns` may be 0. */
static __always_inline void compare_arrival(const struct connection *connection, __u64 address,
					    __u64 stamp_ns, __u64 now_ns)
{
	/* Mixed, since a clock's low bits may be constant. */
	if (mix(0, now_ns) % ARRIVAL_SAMPLE_EVERY)
		return;
	tally(TALLY_ARRIVALS_SAMPLED, 1);
	if (!stamp_ns && !connection->is_unix)
		return;

	__u64 estimate_ns = estimate_arrival(connection, address, NULL, now_ns);
	__u64 error_ns = max_u64(estimate_ns, stamp_ns) - min_u64(estimate_ns, stamp_ns);

	tally(TALLY_ARRIVALS_COMPARED, 1);
	tally(TALLY_ARRIVALS_AGREED, !connection->is_unix && 2 * error_ns < now_ns - stamp_ns);
}
