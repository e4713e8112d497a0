/* Ends what a connection has in flight, other than by the usual reply. */
#pragma once

#include "bpf/request/counting.h"
#include "bpf/socket/connection.h"

static __always_inline void give_up_request(struct connection *connection, __u64 now_ns)
{
	if (!connection->request.start.reader)
		return;
	tally(TALLY_UNANSWERED_READS, connection->summary.unanswered_reads);
	connection->summary.unanswered_reads = 0;
	if (is_one_way_inbound(connection))
		release(&connection->request, NULL);
	else
		request_abandon(&connection->request, now_ns);
}

/* A request is overtaken if the next one is read before its reply's write is traced. */
int answer_overtaken(struct connection *connection, struct thread *thread);
int abandon_overtaken(struct connection *connection, __u64 now_ns);
/* Gives up whatever is open on it. */
int abandon_requests(struct connection *connection);
/* The peer has closed or reset the socket at `address`. `connection` may be NULL. */
int note_client_left(struct connection *connection, __u64 address);
