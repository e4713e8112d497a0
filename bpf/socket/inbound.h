/* Turns the reads and writes of an accepted socket into requests: bytes in, then bytes out. */
#pragma once

#include "bpf/socket/arrival.h"
#include "bpf/socket/detect.h"
#include "bpf/socket/pending.h"

#define LARGE_WRITE_BYTES 4096
#define RELAY_NS NS_PER_MS
#define ONE_WAY_AFTER_NS NS_PER_S
#define MOST_READS_OF_A_MESSAGE 4

/* 0 if it need not be known: a thread that writes the replies itself cannot overtake one. */
static __always_inline __u32 write_seq_of(const struct connection *connection,
					  const struct thread *thread, struct sock *sk)
{
	if (connection->is_unix || connection->writer == thread->key)
		return 0;
	return BPF_CORE_READ((struct tcp_sock *)sk, write_seq);
}

/* Whether these bytes are a request's first, on a connection that has none open. */
static __always_inline bool begins_request(struct connection *connection, long bytes)
{
	struct handshake *handshake = &connection->handshake;

	if (bytes == 1 && PROTOCOL_GET(protocol_of(connection), go_reads_ahead) &&
	    runs_go(bpf_get_current_task_btf()))
		return false;
	if (PROTOCOL_CALL(protocol_of(connection), wants_detection, detection_is_due(connection),
			  handshake, bytes))
		protocol_detect(connection, bytes);
	if (handshake->stage)
		PROTOCOL_CALL(protocol_of(connection), handshake_read, (void)0, handshake, bytes);
	return !handshake->stage;
}

/* Bytes that come while a request is open. Returns whether they are more of it. */
__global int continues_request(struct connection *connection, __u32 write_seq)
{
	if (!connection)
		return false;

	struct request *request = &connection->request;

	take_stamp(request);

	bool needed_no_reply = protocol_of(connection) == PROTOCOL_OPAQUE &&
			       ns_since_jiffy(request->start.read_jiffy) > ONE_WAY_AFTER_NS;

	if (is_one_way_inbound(connection) || needed_no_reply) {
		/* One such message is no stream: MySQL does not answer a statement's close. */
		bool is_stream = needed_no_reply &&
				 (connection->skipped_reply ||
				  connection->summary.unanswered_reads > MOST_READS_OF_A_MESSAGE);

		give_up_request(connection, bpf_ktime_get_ns());
		connection->summary.one_way |= is_stream;
		connection->skipped_reply = true;
		return false;
	}
	if (write_seq && connection->write_seq && write_seq != connection->write_seq) {
		/* The reply is out, but its writer has not come to its tracepoint yet. */
		abandon_overtaken(connection, bpf_ktime_get_ns());
		connection->overtaken = request->start;
		connection->has_overtaken = true;
		request->start.reader = 0;
		return false;
	}
	connection->summary.unanswered_reads++;
	connection->part_jiffy = this_jiffy();
	request->in_parts |= this_jiffy() - request->start.read_jiffy > 1;
	return true;
}

__global int find_arrival(struct connection *connection, __u64 sk)
{
	if (!connection)
		return 0;

	struct request_start *start = &connection->request.start;

	take_stamp(&connection->request);
	if (start->stamped)
		return 0;
	read_arrival(start, connection, sk);
	if (connection->round_trips)
		return 0;

	/* The timer that checks N knew nothing of this connection until its first read. */
	__u64 now_ns = bpf_ktime_get_ns();

	tally(TALLY_IN_FLIGHT_OFFSET_NS, -in_window_ns(arrival_of(start, now_ns), now_ns));
	return 0;
}

static __always_inline void inbound_read(struct connection *connection, struct thread *thread,
					 __u64 sk, long bytes)
{
	struct request *request = &connection->request;
	__u32 read = request->stamps.reads = ++connection->reads;
	__u32 write_seq = write_seq_of(connection, thread, (void *)sk);

	/* The end of the stream leaves a request open: a client may shut down its half and wait. */
	if (!bytes) {
		if (connection->is_unix &&
		    BPF_CORE_READ((struct sock *)sk, sk_shutdown) == SHUTDOWN_MASK)
			note_client_left(connection, sk);
		return;
	}
	/* A server that has said its last word drains the rest of the request before it closes. */
	if (connection->round_trips == 1 && !request->start.reader &&
	    BPF_CORE_READ((struct sock *)sk, sk_shutdown) & SEND_SHUTDOWN)
		return;
	if (request->start.reader && continues_request(connection, write_seq))
		return;
	if (!begins_request(connection, bytes))
		return;
	if (connection->began_with_reply)
		request_count_partial(request, thread);

	__u64 now_ns = time_if_sampled(thread, request);
	__u32 jiffy = this_jiffy();
	/* It came after the last one did, so its stamp can tell no more unless it is timed. */
	bool is_fresh = request->start.arrived_jiffy == jiffy && !now_ns;

	request->start = (struct request_start){ .arrived_jiffy = jiffy, .read = read };
	if (!is_fresh)
		find_arrival(connection, sk);
	request->awaits_client = false;
	request_take(request, thread, now_ns);
	connection->began_with_reply = false;
	connection->round_trips++;
	connection->summary.unanswered_reads = 1;
	connection->write_seq = write_seq;
}

/* Whether a write after the first goes on with the reply, or is a message that nobody asked for. */
static __always_inline bool continues_reply(const struct connection *connection,
					    const struct thread *thread)
{
	return connection->more_to_write ||
	       PROTOCOL_GET(protocol_of(connection), writes_only_replies) ||
	       (connection->writer == thread->key &&
		connection->writer_work_seq == thread->work_seq) ||
	       bpf_ktime_get_ns() - thread->relayed_ns < RELAY_NS;
}

/*
 * The request for a connection's first write was read before the hooks were there, or there was
 * none. It is counted if the server has never spoken before, or if the client then sends another.
 */
static __always_inline void note_first_write(struct connection *connection, struct thread *thread,
					     struct sock *sk, long bytes)
{
	struct request *request = &connection->request;
	__u64 now_ns = bpf_ktime_get_ns();
	struct tcp_sock *tcp = (void *)sk;
	__u32 unread = BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, copied_seq);

	if (connection->is_unix || BPF_CORE_READ(tcp, bytes_received) <= unread)
		return;		    /* a greeting */
	thread->just_woken = false; /* that wait was the old request's, not one for the next */
	note_reply(thread);
	connection->began_with_reply = window_is_open();
	read_arrival(&request->start, connection, (__u64)sk);
	request->start.arrived_ns = arrival_of(&request->start, now_ns);
	request->start.read_ns = request->start.arrived_ns;
	request->answered_ns = now_ns;

	__u32 unacknowledged = BPF_CORE_READ(tcp, write_seq) - BPF_CORE_READ(tcp, snd_una);

	/* An acknowledgement between these reads errs towards "has spoken". */
	if (BPF_CORE_READ(tcp, bytes_acked) + unacknowledged > (__u64)bytes)
		return;
	request_count_partial(request, thread);
	request->counted = connection->began_with_reply = false;
}

/* Set by a write that could not take all, until the client has made room. */
static __always_inline bool is_full(struct sock *sk)
{
	return BPF_CORE_READ(sk, sk_socket, flags) & 1UL << SOCK_NOSPACE;
}

static __always_inline void inbound_write(struct connection *connection, struct thread *thread,
					  __u64 sk, long bytes)
{
	struct request *request = &connection->request;

	if (bytes <= 0) {
		connection->more_to_write |= bytes == -EAGAIN;
		request->awaits_client |= bytes == -EAGAIN;
		if (bytes == -EPIPE && connection->is_unix)
			note_client_left(connection, sk);
		return;
	}
	if (connection->has_overtaken) {
		answer_overtaken(connection, thread);
	} else if (request->start.reader &&
		   PROTOCOL_CALL(protocol_of(connection), is_interim_reply, false, bytes)) {
		connection->write_seq = 0;
		return;
	} else if (request->start.reader) {
		count_answer(request, thread, 0);
		connection->summary.unanswered_reads = 0;
		connection->summary.one_way = connection->skipped_reply = false;
	} else if (connection->handshake.stage) {
		PROTOCOL_CALL(protocol_of(connection), handshake_write, (void)0,
			      &connection->handshake);
	} else if (!connection->writer) {
		note_first_write(connection, thread, (void *)sk, bytes);
	} else if (continues_reply(connection, thread)) {
		request_extend(request, thread, connection->writer);
	} else {
		if (!by_streams(connection))
			tally(TALLY_UNASKED_WRITES, 1 + connection->began_with_reply);
		request->counted = false; /* its reply is over */
		connection->began_with_reply = false;
		return;
	}
	connection->writer = thread->key;
	connection->writer_work_seq = thread->work_seq;
	connection->more_to_write = bytes >= LARGE_WRITE_BYTES;
	request->awaits_client = connection->more_to_write && is_full((void *)sk);
}
