/* Which of a connection's reads and writes are traced. What every request passes is inline. */
#pragma once

#include "bpf/request/sampling.h"
#include "bpf/socket/detect.h"
#include "bpf/task/buffers.h"
#include "bpf/trace/trace.h"

/* A client prepares its statements first, and every later use of one goes by a number. */
#define OPENING_ROUND_TRIPS 16

/* `what` is a kind, with flags above it. Returns the mark of a stack that is to be taken, or 0. */
#define TRACED(kind, flags) ((kind) | (flags) << 8)
int trace_io(struct connection *connection, struct thread *thread, __u32 what, long bytes);
/* The connection is not followed, but the thread was. */
int trace_turn_away(struct thread *thread, __u32 kind);
/* Keeps the start of a request, in case that it proves slow or has its stack taken. */
int keep_head(struct connection *connection, struct thread *thread, long bytes);
/* Tells of the request by that start. */
int trace_late(struct connection *connection, struct thread *thread);
int trace_close(struct connection *connection);
/* Whether the current task, or the one that started it, is followed. */
int trace_follows_task(struct thread *thread, __u32 ends);

/* For a connection. Each CPU has numbers of its own. */
static __always_inline __u32 new_serial(void)
{
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (!counts)
		return 0;
	return __sync_fetch_and_add(&counts->connections, 1) * settings.cpu_count +
	       bpf_get_smp_processor_id() + 1;
}

static __always_inline __u64 request_of(const struct connection *connection)
{
	return TRACED_REQUEST(connection->trace.serial, connection->round_trips);
}

static __always_inline void trace_skip(struct connection *connection, struct thread *thread,
				       enum trace_kind kind)
{
	struct thread_trace *trace = &thread->trace;

	connection->trace.missed = true;
	if (trace->following || trace->weight)
		trace_turn_away(thread, kind);
	else
		skip_segment(trace);
}

static __always_inline bool is_opening(const struct connection *connection)
{
	return connection->round_trips <= OPENING_ROUND_TRIPS && connection->round_trips > 1 &&
	       protocol_of(connection) == PROTOCOL_OPAQUE;
}

/* How many like it a request stands for, or 0. The gaps vary just enough to follow no rhythm. */
static __always_inline __u32 draw_quick(struct thread_trace *trace)
{
	__u32 one_in = gate_of(trace)->drawn_one_in[TIER_QUICK] ?: 1;

	if (trace->until_draw && one_in > 1) {
		trace->until_draw--;
		return 0;
	}
	trace->until_draw = one_in - 1 - one_in / 2 + bpf_get_prandom_u32() % (one_in | 1);
	return one_in;
}

/* After the read has been counted. `begins` if it was a request's first. */
static __always_inline void trace_read(struct connection *connection, struct thread *thread,
				       long bytes, bool begins)
{
	struct connection_trace *trace = &connection->trace;
	bool in_burst = trace_in_burst(thread), is_open = connection->request.start.reader;

	if (begins) {
		trace->followed_before = trace->followed;
		bool draws_early = gate_of(&thread->trace)->pipelines;

		trace->drawn = draws_early ? draw_quick(&thread->trace) : NO_EARLY_DRAW;
		trace->followed =
			in_burst || is_opening(connection) || (draws_early && trace->drawn);
		trace->head_length = trace->request_bytes = 0;
	}
	connection->request.bytes = (begins ? 0 : connection->request.bytes) + bytes;
	if (by_streams(connection) || (trace->followed && is_open)) {
		trace_io(connection, thread, TRACED(TRACE_READ, begins * TRACE_BEGINS), bytes);
		thread->trace.following = trace->followed;
	} else if (!is_open && bytes == 1) {
		trace->byte_ahead = user_word(first_buffer(0, bytes).address);
		return;
	} else {
		trace_skip(connection, thread, TRACE_READ);
		if (is_open)
			keep_head(connection, thread, bytes);
	}
	trace->byte_ahead = 0;
	thread->trace.request = is_open && !by_streams(connection) ? request_of(connection) : 0;
}

/* The same at its answer. A slow one has better odds. */
static __always_inline __u32 draw(const struct connection *connection, struct thread_trace *trace,
				  bool is_marked)
{
	const struct request *request = &connection->request;
	enum trace_tier tier = trace->tier = !request->was_quick ? TIER_SLOW
					     : request->start.read_jiffy != this_jiffy()
						     ? TIER_MIDDLE
						     : TIER_QUICK;
	__u32 one_in = gate_of(trace)->drawn_one_in[tier] ?: 1;

	if (tier != TIER_QUICK)
		return is_marked ? 1 : bpf_get_prandom_u32() % one_in ? 0 : one_in;
	return connection->trace.drawn == NO_EARLY_DRAW ? draw_quick(trace)
							: connection->trace.drawn;
}

/* To learn the task takes reads of its memory. A fast one is soon done, on the same thread. */
static __always_inline bool may_be_followed(const struct connection *connection,
					    struct thread_trace *trace)
{
	if (trace->tasks_to_check) {
		trace->tasks_to_check--;
		return true;
	}
	return connection->trace.followed || !connection->request.was_quick ||
	       !gate_of(trace)->is_fast;
}

/* After the write has been counted. `overtaken` if it answers the request before the newest. */
static __always_inline void trace_write(struct connection *connection, struct thread *thread,
					long bytes, bool answers, bool overtaken)
{
	struct connection_trace *trace = &connection->trace;

	trace_in_burst(thread);
	if (answers && thread->trace.has_tasks && may_be_followed(connection, &thread->trace))
		thread->trace.following = trace_follows_task(thread, true);
	if (answers && !by_streams(connection)) {
		bool is_marked = unfollow(request_of(connection)) || thread->trace.following;

		thread->trace.stands_for = draw(connection, &thread->trace, is_marked);
		if (!overtaken && !trace->followed &&
		    (is_marked || thread->trace.stands_for || thread->trace.weight))
			trace_late(connection, thread);
	}
	if (by_streams(connection) || (overtaken ? trace->followed_before : trace->followed))
		trace_io(connection, thread,
			 TRACED(TRACE_WRITE, answers * TRACE_ANSWERS | overtaken * TRACE_LATE),
			 bytes);
	else
		trace_skip(connection, thread, TRACE_WRITE);
	thread->trace.following = false;
	thread->trace.request = 0;
}

/* A thread that makes one call after another, for no request, would else be followed for ever. */
static __always_inline bool calls_for_followed(const struct thread *thread)
{
	return thread->trace.following &&
	       (has_request(thread) || is_of_pool(thread) || thread->trace.has_tasks);
}

/* Returns the mark of a stack that is to be taken, or 0. */
static __always_inline int trace_call(struct connection *connection, struct thread *thread,
				      long bytes, bool begins)
{
	struct connection_trace *trace = &connection->trace;
	bool in_burst = trace_in_burst(thread);

	if (thread->trace.has_tasks)
		thread->trace.following = trace_follows_task(thread, false);
	if (begins)
		trace->followed =
			(in_burst || calls_for_followed(thread) || is_opening(connection)) &&
			trace_control.serves;
	if (!connection->caller)
		trace->followed = false; /* a stream that nobody answers */
	if (trace->followed || by_streams(connection))
		return trace_io(connection, thread, TRACED(TRACE_CALL, begins * TRACE_BEGINS),
				bytes);
	trace->missed = true;
	return 0;
}

static __always_inline void trace_return(struct connection *connection, struct thread *thread,
					 long bytes)
{
	trace_in_burst(thread);
	if (connection->trace.followed || by_streams(connection)) {
		trace_io(connection, thread, TRACE_RETURN, bytes);
		thread->trace.following = connection->trace.followed;
	} else {
		trace_skip(connection, thread, TRACE_RETURN);
	}
	thread->trace.request = 0;
}
