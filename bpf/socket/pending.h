/* Ends what a connection has in flight, other than by the usual reply. */
#pragma once

#include "bpf/request/counting.h"
#include "bpf/socket/connection.h"

static __always_inline bool counts_as_in_flight(__u64 stamp_ns)
{
	return stamp_ns & 1;
}

/* For an arrival that begins no request. */
static __always_inline void discard_stamp(__u64 stamp_ns, __u64 now_ns)
{
	if (!counts_as_in_flight(stamp_ns))
		return;
	change_in_flight(-1, stamp_ns);
	tally(TALLY_IN_FLIGHT_OFFSET_NS, in_window_ns(stamp_ns, now_ns));
}

static __always_inline void give_up_request(struct connection *connection, __u64 now_ns)
{
	if (!connection->request.start.reader)
		return;
	tally(TALLY_UNANSWERED_READS, connection->summary.unanswered_reads);
	connection->summary.unanswered_reads = 0;
	request_abandon(&connection->request, now_ns);
}

/* A request is overtaken if the next one is read before its reply's write is traced. */
int answer_overtaken(struct connection *connection, struct thread *thread);
int abandon_overtaken(struct connection *connection, __u64 now_ns);
/* Gives up whatever is open on it. */
int abandon_requests(struct connection *connection);
