/* Round trips on connections that the target made. They are waits, not requests. */
#include "bpf/socket/connection.h"

/* Written to twice and never heard from: a log or metrics stream, which nobody waits for. */
static __always_inline bool is_one_way(const struct connection *connection, struct sock *sk)
{
	const __u32 writes_without_answer = 2;

	return !connection->round_trips && connection->writes >= writes_without_answer &&
	       (connection->is_unix || !BPF_CORE_READ((struct tcp_sock *)sk, bytes_received));
}

static __always_inline void end_round_trip(struct connection *connection, __u64 answered_ns)
{
	__u64 key = __sync_lock_test_and_set(&connection->caller, 0);

	if (!key)
		return;

	struct process_state *process = value_at(&processes, connection->caller_process);
	struct thread *caller = thread_at(key);

	if (caller && caller->upstream_open > 0)
		atomic_add(&caller->upstream_open, -1);
	if (process)
		atomic_add(&process->upstream_open, -1);
	for (int i = 0; process && i < TRACKED_UPSTREAMS; i++)
		if (process->calls[i].since_ns == connection->called_ns)
			process->calls[i].since_ns = 0;
	if (!answered_ns)
		return;
	if (process)
		process->upstream_done_ns = answered_ns;
	connection->round_trips++;
	tally(TALLY_UPSTREAM_ROUND_TRIPS, 1);
}

/* Of more calls than there are places, the slow ones are those that keep theirs. */
static __always_inline void track_call(struct process_state *process, struct connection *connection)
{
	connection->called_ns = bpf_ktime_get_ns();
	for (int i = 0; i < TRACKED_UPSTREAMS; i++) {
		if (process->calls[i].since_ns)
			continue;
		process->calls[i] =
			(struct upstream_call){ connection->peer, connection->called_ns };
		return;
	}
}

/* The peer of the process's oldest open round trip, or failing that of a recent one. */
__u64 awaited_peer(struct thread *thread)
{
	const struct process_state *process = thread ? process_of(thread) : NULL;
	__u64 oldest_ns = FOREVER_NS, peer = process ? process->calls[0].peer : 0;

	for (int i = 0; process && i < TRACKED_UPSTREAMS; i++) {
		if (process->calls[i].since_ns && process->calls[i].since_ns < oldest_ns) {
			oldest_ns = process->calls[i].since_ns;
			peer = process->calls[i].peer;
		}
	}
	return peer;
}

int upstream_write(struct connection *connection, struct thread *thread, __u64 sk)
{
	if (!connection || !thread)
		return 0;
	if (is_one_way(connection, (void *)sk)) {
		end_round_trip(connection, 0);
		return 0;
	}
	connection->writes++;
	if (connection->caller)
		return 0;

	__u64 process_id = thread->totals.process_id;
	struct process_state *process = entry_or_loss(&processes, &process_id, LOSS_CONNECTIONS);

	if (!process)
		return 0;
	connection->caller_process = process_id;
	if (!saw_upstream)
		saw_upstream = true;
	if (!__sync_val_compare_and_swap(&connection->caller, 0, thread->key)) {
		atomic_add(&thread->upstream_open, 1);
		atomic_add(&process->upstream_open, 1);
		track_call(process, connection);
	}
	return 0;
}

int upstream_done(struct connection *connection, struct thread *thread)
{
	if (!connection)
		return 0;
	if (thread) {
		thread->relayed_ns = bpf_ktime_get_ns();
		thread->just_woken = false;
	}
	end_round_trip(connection, thread ? thread->relayed_ns : 0);
	return 0;
}
