/*
 * Most requests of a fast server are like the one before: one read, one write, neither timed nor
 * traced. These two do for such a request what on_request() and on_reply() would, in a straight
 * line, as TCP's header prediction does. At any doubt they change nothing and return false.
 *
 * A hook finds the branch predictor filled with the server's code, so each jump that it takes is a
 * miss, and the compiler lays out BPF code in the order of the source.
 */
#pragma once

#include "bpf/socket/inbound.h"
#include "bpf/socket/tracing.h"

/* Smaller ones may be an alert of TLS, or the byte that Go's server reads ahead. */
static __always_inline __u8 least_routine_read(const struct connection *connection)
{
	return protocol_of(connection) == PROTOCOL_TLS ? TLS_LONGEST_ALERT_BYTES + 1 : 2;
}

/* After a write. Whatever is tested here, a routine request leaves as it is. */
static __always_inline void predict_routine(struct connection *connection)
{
	const struct request *request = &connection->request;
	const struct connection_trace *trace = &connection->trace;

	if (request->start.reader || !request->was_quick || request->in_parts ||
	    request->awaits_client || request->extra_weight || connection->has_overtaken ||
	    connection->handshake.stage || connection->began_with_reply ||
	    connection->skipped_reply || is_one_way_inbound(connection) || by_streams(connection) ||
	    connection->round_trips <= OPENING_ROUND_TRIPS || trace_settings.has_plaintext)
		return;
	if (trace_settings.enabled &&
	    (trace->followed || trace->followed_before || !trace->missed ||
	     trace->drawn != NO_EARLY_DRAW || trace->byte_ahead))
		return;
	connection->least_routine_read = least_routine_read(connection);
	connection->routine = ROUTINE_IDLE;
}

static __always_inline bool is_traced(const struct thread_trace *trace, __u32 jiffy)
{
	__u32 any = (trace->jiffy ^ jiffy) | trace->weight | trace->following |
		    trace->tasks_to_check | trace->looks_at_each | (trace->until_draw - 1ULL) >> 63;

	return any & -(__u32)trace_settings.enabled;
}

static __always_inline void keep_routine_head(struct connection *connection, struct thread *thread,
					      long bytes)
{
	struct task_struct *task = bpf_get_current_task_btf();
	const struct pt_regs *regs = user_registers(task);
	struct connection_trace *trace = &connection->trace;
	struct thread_trace *own = &thread->trace;
	__u64 number = syscall_of(regs), buffer = PT_REGS_PARM2(regs);

	trace->head_length = 0;
	if (own->copies_later && !in_compat_syscall(task) && number == own->plain_read &&
	    (buffer != own->last_buffer || requests_held(thread) == 1)) {
		own->last_buffer = trace->first_read.address = buffer;
		own->last_connection = trace->serial;
		trace->first_read.length = trace->request_bytes = bytes;
		return;
	}
	trace->request_bytes = 0;
	keep_head(connection, thread, bytes);
}

static __always_inline bool read_routinely(struct connection *connection, struct thread *thread,
					   struct sock *sk, long bytes)
{
	struct request *request = &connection->request;
	__u32 jiffy = this_jiffy(), read = connection->reads + 1;

	if (connection->routine != ROUTINE_IDLE || bytes < connection->least_routine_read ||
	    detection_is_due(connection) || !thread->sampling.skip ||
	    is_traced(&thread->trace, jiffy) || (syscall_burst.end_ns | heap_burst.pid) ||
	    !thread->totals.serves ||
	    (thread->wait.place ^ thread->request_place) & -(__u64)thread->just_woken)
		return false;

	__u32 arrived_jiffy = jiffy;

	if (request->start.arrived_jiffy != jiffy) {
		const struct stamp *stamp = stamp_of_read(&request->stamps, read);

		if (stamp->read != read)
			return false;
		arrived_jiffy = stamp->jiffy;
	}
	connection->routine = ROUTINE_OPEN;
	connection->reads = request->stamps.reads = read;
	connection->round_trips++;
	connection->summary.unanswered_reads = 1;
	request->start = (struct request_start){ .reader = thread->key,
						 .arrived_jiffy = arrived_jiffy,
						 .read_jiffy = jiffy,
						 .read = read };
	request->counted = false;
	thread->sampling.skip--;
	turn_to_request(thread, jiffy);
	connection->write_seq = write_seq_of(connection, thread, sk);
	if (trace_settings.enabled) {
		request->bytes = bytes;
		skip_segment(&thread->trace);
		thread->trace.request = request_of(connection);
		keep_routine_head(connection, thread, bytes);
	}
	return true;
}

static __always_inline bool write_routinely(struct connection *connection, struct thread *thread,
					    long bytes)
{
	struct request *request = &connection->request;
	struct stand_in *stand_in = stand_in_for(thread, &request->key);
	__u32 jiffy = this_jiffy();

	if (connection->routine != ROUTINE_OPEN || (__u64)bytes - 1 >= LARGE_WRITE_BYTES - 1 ||
	    PROTOCOL_CALL(PROTOCOL_HTTP1, is_interim_reply, false, bytes) ||
	    request->start.reader != thread->key || request->start.read_jiffy != jiffy ||
	    is_slow(request) || is_held_by_gap(request, thread) ||
	    (__u32)thread->totals.replied_jiffy != jiffy || !stands_for(stand_in, &request->key) ||
	    !window_is_open() || requests_held(thread) <= 0 || is_traced(&thread->trace, jiffy) ||
	    (trace_settings.enabled && is_followed(request_of(connection))))
		return false;
	count_untimed(request, stand_in);
	request->start.reader = 0;
	thread->answered++;
	thread->just_woken = false;
	connection->routine = ROUTINE_IDLE;
	connection->summary.unanswered_reads = 0;
	connection->writer = thread->key;
	connection->writer_work_seq = thread->work_seq;
	connection->more_to_write = false;
	if (trace_settings.enabled) {
		thread->trace.until_draw--;
		skip_segment(&thread->trace);
		thread->trace.request = 0;
	}
	return true;
}
