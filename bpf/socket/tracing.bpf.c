#include "bpf/socket/tracing.h"

#include "bpf/trace/capture.h"

#define REPLY_BYTES 2048 /* enough for a status, and for the replies to a pipeline */
#define CALL_STACK_EVERY_NS (100 * NS_PER_MS)
#define CALL_STACK_BURST 100
#define FEW_CALLS 4
#define PROVEN_INTACT 16
#define COMPARED_WORDS 2 /* nginx writes into the headers that follow the request line */

/* NULL unless the window is open. */
static __always_inline struct capture *begin_capture(struct thread *thread, enum trace_kind kind)
{
	struct capture *capture = window_is_open() ? only_entry(&captures) : NULL;

	if (capture) {
		trace_describe(&capture->event, thread, kind);
		capture->lost = false;
	}
	return capture;
}

static __always_inline bool is_encrypted(const struct connection *connection)
{
	return protocol_of(connection) == PROTOCOL_TLS;
}

__global int describe_connection(struct trace_event *event, struct connection *connection)
{
	if (!event || !connection)
		return 0;
	struct connection_trace *trace = &connection->trace;
	const struct request_start *start = &connection->request.start;

	event->request = request_of(connection);
	event->drawn = trace->drawn;
	event->port = connection->request.key.port;
	event->protocol = protocol_of(connection);
	event->flags |= trace->missed * TRACE_MISSED | by_streams(connection) * TRACE_BY_STREAMS |
			is_encrypted(connection) * TRACE_ENCRYPTED |
			PROTOCOL_GET(event->protocol, datagrams) * TRACE_DATAGRAM;
	trace->missed = false;
	trace->was_told = true;
	if (event->kind == TRACE_CALL) {
		event->peer = connection->peer;
	} else if (event->kind == TRACE_READ && event->flags & (TRACE_BEGINS | TRACE_PLAINTEXT)) {
		take_stamp(&connection->request);
		event->arrived_ns = arrival_of(start, event->time_ns);
		event->read_ns = !(event->flags & TRACE_LATE)
					 ? max_u64(connection->request.stamps.last_ns, event->arrived_ns)
				 : start->read_ns ?: event->time_ns - ns_since_jiffy(start->read_jiffy);
	}
	return 0;
}

/* At a request's 1st, 2nd, 4th call and so on, so that one that it repeats is sure to have some. */
__global int claim_call_stack(struct thread *thread, __u64 now_ns)
{
	if (!thread || !trace_settings.takes_stacks)
		return 0;
	__u32 calls = ++thread->trace.calls;
	__u64 saved_ns =
		CALL_STACK_EVERY_NS * (calls < FEW_CALLS ? CALL_STACK_BURST / 2 : CALL_STACK_BURST);
	__u64 next_ns = max_u64(trace_control.next_call_stack_ns, now_ns);

	if (calls & (calls - 1) || next_ns > now_ns + saved_ns)
		return 0;
	trace_control.next_call_stack_ns = next_ns + CALL_STACK_EVERY_NS;
	return __sync_fetch_and_add(&trace_control.marks, 1) + 1;
}

/* Sends the path of a request that was timed, before the write that it ends with. */
__global int send_path(struct capture *capture, struct request *request)
{
	if (!capture || !request || !request->start.read_ns || !request->counted)
		return 0;
	struct trace_event *event = &capture->event;

	if (request->straight) {
		event->flags |= TRACE_STRAIGHT;
		return 0;
	}
	bpf_probe_read_kernel(capture->bytes, sizeof(request->path), &request->path);
	event->kind = TRACE_PATH;
	event->length = sizeof(request->path);
	capture_submit(capture);
	event->kind = TRACE_WRITE;
	event->length = 0;
	return 0;
}

static __always_inline void aim_at_plaintext(struct capture *capture, struct thread_tls *tls,
					     bool from_client)
{
	struct trace_event *event = &capture->event;
	bool writes = event->kind == TRACE_WRITE || event->kind == TRACE_CALL;

	if (writes ? !tls->written.length : !(event->flags & TRACE_PLAINTEXT))
		return;
	capture->buffers.piece.address = writes ? tls->written.address : tls->read.address;
	capture->buffers.piece.length = writes ? tls->written.length : tls->read.length;
	capture->buffers.vector.length = 0;
	capture->left = capture->buffers.piece.length + (writes ? tls->more_written : 0);
	capture->most = from_client ? PROTOCOL_GET(PROTOCOL_OPAQUE, copied_bytes) : REPLY_BYTES;
	event->flags = (event->flags & ~TRACE_ENCRYPTED) | TRACE_PLAINTEXT;
	tls->written.length = 0;
}

/* Says what to copy of the current call's bytes. */
__global int aim_capture(struct capture *capture, struct connection *connection,
			 struct thread *thread, long bytes)
{
	struct call call;

	if (!capture || !connection || !thread)
		return 0;
	enum trace_kind kind = capture->event.kind;
	bool from_client = kind == TRACE_READ || kind == TRACE_CALL;

	read_call(bpf_get_current_task_btf(), &call);
	find_buffers(&capture->buffers, &call, connection->trace.message, bytes);
	capture->left = bytes;
	capture->most = is_encrypted(connection) ? 0
			: from_client ? PROTOCOL_GET(protocol_of(connection), copied_bytes)
				      : REPLY_BYTES;
	if (trace_settings.has_plaintext)
		aim_at_plaintext(capture, &thread->tls, from_client);
	capture->by_frames = by_streams(connection) && !(capture->event.flags & TRACE_ENCRYPTED);
	capture->frames = connection->trace.frames[bounded(from_client, 2)];
	if (kind == TRACE_READ && connection->trace.byte_ahead) {
		capture->bytes[0] = connection->trace.byte_ahead;
		capture->event.length = 1;
	}
	return 0;
}

int trace_io(struct connection *connection, struct thread *thread, __u32 what, long bytes)
{
	if (!connection || !thread)
		return 0;
	enum trace_kind kind = what & 0xff;
	struct capture *capture = begin_capture(thread, kind);
	struct connection_trace *trace = &connection->trace;

	if (!capture) {
		trace->followed = connection->request.key.by_streams = false;
		trace->missed = true;
		return 0;
	}
	struct trace_event *event = &capture->event;

	event->flags |= what >> 8;
	describe_connection(event, connection);
	if (kind == TRACE_WRITE && event->flags & TRACE_LATE)
		event->request--;
	else if (kind == TRACE_WRITE)
		send_path(capture, &connection->request);
	if (event->flags & TRACE_ANSWERS) {
		event->stands_for = thread->trace.stands_for;
		event->tier = thread->trace.tier;
		thread->trace.calls = 0;
	}
	if (kind == TRACE_CALL && event->flags & TRACE_BEGINS)
		event->mark = claim_call_stack(thread, event->time_ns);
	if (kind == TRACE_READ && trace->followed && !by_streams(connection))
		follow(event->task);
	__u32 mark = event->mark;

	trace_end_segment(event, thread);
	aim_capture(capture, connection, thread, bytes);
	capture_send(capture);
	trace->frames[bounded(kind == TRACE_READ || kind == TRACE_CALL, 2)] = capture->frames;
	/* A kernel that preempts these hooks may have lent the CPU's buffer to another thread. */
	if (capture->lost || event->thread != thread->key) {
		trace->missed = thread->trace.after_gap = true;
		connection->request.key.by_streams = false;
	}
	/* What tracing has cost is no part of any request. */
	thread->trace.segment_from_ns = cpu_clock_ns(thread, bpf_ktime_get_ns()) ?: 1;
	end_work(COST_TRACING, event->time_ns);
	return mark;
}

int trace_turn_away(struct thread *thread, __u32 kind)
{
	struct capture *capture = thread ? begin_capture(thread, kind) : NULL;

	if (!thread)
		return 0;
	thread->trace.following = false;
	if (capture && !thread->trace.has_tasks) {
		trace_end_segment(&capture->event, thread);
		capture_submit(capture);
		end_work(COST_TRACING, capture->event.time_ns);
	}
	return 0;
}

/*
 * Most servers leave a request in its buffer until they reply, and then only those that are asked
 * for need be copied. A thread must prove that, and goes on proving it.
 */
static __always_inline bool can_copy_later(struct connection_trace *trace, struct thread *thread,
					   struct user_piece read)
{
	struct thread_trace *own = &thread->trace;

	if (trace->request_bytes ||
	    (read.address == own->last_buffer && trace->serial != own->last_connection &&
	     requests_held(thread) > 1))
		own->reuses_buffers = true;
	own->last_buffer = read.address;
	own->last_connection = trace->serial;
	trace->first_read = trace->request_bytes ? (struct user_piece){} : read;
	own->copies_later =
		own->intact >= PROVEN_INTACT && !own->reuses_buffers && gate_of(own)->is_fast;
	return own->copies_later && own->until_draw && !trace->byte_ahead;
}

/* Returns false if it was left in a buffer that can no longer be trusted. */
__global int copy_or_compare_head(struct connection *connection, struct thread *thread)
{
	if (!connection || !thread)
		return 0;
	struct connection_trace *trace = &connection->trace;
	__u64 length = min_u64(trace->first_read.length,
			       PROTOCOL_GET(protocol_of(connection), head_bytes));
	const __u64 *kept = (const __u64 *)trace->head;
	__u8 first_byte = PROTOCOL_GET(protocol_of(connection), first_byte);
	__u64 now[COMPARED_WORDS];

	if (!trace->head_length && length) {
		if (thread->trace.reuses_buffers ||
		    bpf_probe_read_user(trace->head, bounded(length, HEAD_BYTES + 1),
					(void *)trace->first_read.address))
			return false;
		trace->head[0] = trace->head[0] ?: first_byte;
		trace->head_length = length;
	} else if (length >= sizeof(now) && trace->head_length == length &&
		   trace->request_bytes == trace->first_read.length) {
		bool is_intact =
			!bpf_probe_read_user(now, sizeof(now), (void *)trace->first_read.address);

		*(__u8 *)now = *(__u8 *)now ?: first_byte;
		for (int i = 0; i < COMPARED_WORDS; i++)
			is_intact &= now[i] == kept[i];
		thread->trace.intact += thread->trace.intact < PROVEN_INTACT;
		thread->trace.reuses_buffers |= !is_intact;
		thread->trace.copies_later &= is_intact;
	}
	return true;
}

int keep_head(struct connection *connection, struct thread *thread, long bytes)
{
	if (!connection || !thread)
		return 0;
	struct connection_trace *trace = &connection->trace;
	struct call call;

	read_call(bpf_get_current_task_btf(), &call);

	struct user_piece read = first_buffer_of(&call, trace->message, bytes);

	thread->trace.plain_read =
		call.class == CALL_READ || call.class == CALL_RECVFROM ? call.slot : SLOT_NONE;
	if (can_copy_later(trace, thread, read)) {
		trace->request_bytes = bytes;
		return 0;
	}
	__u64 most = PROTOCOL_GET(protocol_of(connection), head_bytes);

	if (trace->byte_ahead) {
		trace->head[0] = trace->byte_ahead;
		trace->head_length = trace->request_bytes = 1;
	}
	__u64 kept = trace->head_length;

	if (kept == trace->request_bytes && kept < most) {
		__u64 length = min_u64(read.length, most - kept);

		/* The verifier knows only each bound by itself, so a later part has less room. */
		if (!kept ? !bpf_probe_read_user(trace->head, bounded(length, HEAD_BYTES + 1),
						 (void *)read.address)
			  : kept < HEAD_START_BYTES &&
				    !bpf_probe_read_user(
					    &trace->head[bounded(kept, HEAD_START_BYTES)],
					    bounded(length, HEAD_BYTES + 1), (void *)read.address))
			trace->head_length = kept + length;
	}
	trace->request_bytes += bytes;
	return 0;
}

int trace_late(struct connection *connection, struct thread *thread)
{
	struct capture *capture = connection && thread ? begin_capture(thread, TRACE_READ) : NULL;

	if (!capture || !connection || !copy_or_compare_head(connection, thread))
		return 0;
	struct connection_trace *trace = &connection->trace;
	struct trace_event *event = &capture->event;

	event->flags |= TRACE_BEGINS | TRACE_LATE;
	describe_connection(event, connection);
	event->length = trace->head_length;
	event->skipped = trace->request_bytes - trace->head_length;
	bpf_probe_read_kernel(capture->bytes, bounded(event->length, HEAD_BYTES + 1), trace->head);
	capture_submit(capture);
	trace->followed = !capture->lost;
	return end_work(COST_TRACING, event->time_ns);
}

int trace_close(struct connection *connection)
{
	struct trace_event *event = connection && connection->trace.was_told && window_is_open()
					    ? bpf_ringbuf_reserve(&trace_events, sizeof(*event), 0)
					    : NULL;

	if (!event)
		return 0;
	*event = (struct trace_event){ .time_ns = bpf_ktime_get_ns(),
				       .request = connection ? request_of(connection) : 0,
				       .kind = TRACE_CLOSE };
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	return 0;
}

int trace_follows_task(struct thread *thread, __u32 ends)
{
	__u64 task = trace_task(thread);

	if (!thread || !task)
		return false;
	const struct thread_trace *trace = &thread->trace;

	if (ends)
		return unfollow(task);
	return is_followed(task) ||
	       (trace->goroutine.parent &&
		is_followed(user_word(trace->goroutine_at + trace->goroutine.parent)));
}
