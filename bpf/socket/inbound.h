/* Turns the reads and writes of an accepted socket into requests: bytes in, then bytes out. */
#pragma once

#include "bpf/socket/arrival.h"
#include "bpf/socket/detect.h"
#include "bpf/socket/pending.h"
#include "bpf/socket/untimed.h"

#define LARGE_WRITE_BYTES 4096
#define RELAY_NS NS_PER_MS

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

static __always_inline void inbound_read(struct connection *connection, struct thread *thread,
					 __u64 sk, struct sock *typed, long bytes)
{
	struct request *request = &connection->request;
	__u64 stamp_ns =
		connection->stamp_ns ? __sync_lock_test_and_set(&connection->stamp_ns, 0) : 0;
	__u64 now_ns = bpf_ktime_get_ns();
	__u32 write_seq = write_seq_of(connection, thread, (void *)sk);

	/* The end of the stream leaves a request open: a client may shut down its half and wait. */
	if (!bytes) {
		discard_stamp(stamp_ns, now_ns);
		return;
	}
	if (request->start.reader && connection->summary.noreply) {
		give_up_request(connection, now_ns);
	} else if (request->start.reader && write_seq && connection->write_seq &&
		   write_seq != connection->write_seq) {
		/* The reply is out, but its writer has not come to its tracepoint yet. */
		abandon_overtaken(connection, now_ns);
		connection->overtaken = request->start;
		request->start.reader = 0;
	}
	if (request->start.reader || !begins_request(connection, bytes)) {
		connection->summary.unanswered_reads += request->start.reader != 0;
		discard_stamp(stamp_ns, now_ns);
		return;
	}
	if (connection->began_with_reply)
		request_count_partial(request, thread);
	compare_arrival(connection, sk, stamp_ns, now_ns);
	if (!counts_as_in_flight(stamp_ns)) {
		stamp_ns = stamp_ns ?: estimate_arrival(connection, sk, typed, now_ns);
		change_in_flight(1, stamp_ns);
		tally(TALLY_IN_FLIGHT_OFFSET_NS, -in_window_ns(stamp_ns, now_ns));
	}
	connection->began_with_reply = false;
	connection->round_trips++;
	connection->untimed.out_of_sync = false;
	connection->summary.unanswered_reads = 1;
	connection->write_seq = write_seq;
	request_take(request, thread, stamp_ns, max_u64(stamp_ns, now_ns));
}

/* Whether a write after the first goes on with the reply, or is a message that nobody asked for. */
static __always_inline bool continues_reply(const struct connection *connection,
					    const struct thread *thread, __u64 now_ns)
{
	return connection->more_to_write ||
	       PROTOCOL_GET(protocol_of(connection), writes_only_replies) ||
	       (connection->writer == thread->key &&
		connection->writer_work_seq == thread->work_seq) ||
	       now_ns - thread->relayed_ns < RELAY_NS;
}

/*
 * The request for a connection's first write was read before the hooks were there, or there was
 * none. It is counted if the client then sends another.
 */
static __always_inline void note_first_write(struct connection *connection, struct sock *sk,
					     __u64 now_ns)
{
	struct request *request = &connection->request;
	struct tcp_sock *tcp = (void *)sk;
	__u32 unread = BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, copied_seq);

	if (connection->is_unix || BPF_CORE_READ(tcp, bytes_received) <= unread)
		return; /* a greeting */
	connection->began_with_reply = window_is_open();
	request->start.arrived_ns = estimate_arrival(connection, (__u64)sk, NULL, now_ns);
	request->start.read_ns = request->start.arrived_ns;
	request->answered_ns = now_ns;
}

static __always_inline void inbound_write(struct connection *connection, struct thread *thread,
					  __u64 sk, long bytes)
{
	if (connection->untimed.out_of_sync)
		return;
	if (bytes <= 0) {
		connection->more_to_write |= bytes == -EAGAIN;
		return;
	}

	struct request *request = &connection->request;
	__u64 now_ns = bpf_ktime_get_ns();

	if (connection->overtaken.reader) {
		answer_overtaken(connection, thread);
	} else if (request->start.reader &&
		   PROTOCOL_CALL(protocol_of(connection), is_interim_reply, false, bytes)) {
		connection->write_seq = 0;
		return;
	} else if (request->start.reader) {
		request->extra_weight = take_untimed(connection, now_ns);
		if (now_ns - request->start.read_ns > LONGEST_SAMPLED_NS)
			tally(TALLY_LONG_REQUESTS, 1);
		count_answer(request, thread, now_ns);
		connection->summary.unanswered_reads = 0;
	} else if (connection->handshake.stage) {
		PROTOCOL_CALL(protocol_of(connection), handshake_write, (void)0,
			      &connection->handshake);
	} else if (!connection->writer) {
		note_first_write(connection, (void *)sk, now_ns);
	} else if (continues_reply(connection, thread, now_ns)) {
		request_extend(request, thread, now_ns);
	} else {
		tally(TALLY_UNASKED_WRITES, 1 + connection->began_with_reply);
		request->counted = false; /* its reply is over */
		connection->began_with_reply = false;
		return;
	}
	connection->writer = thread->key;
	connection->writer_work_seq = thread->work_seq;
	connection->more_to_write = bytes >= LARGE_WRITE_BYTES;
}
