/* Reads TCP's counts for every connection, at the edges of the stretches that are not timed. */
#include "bpf/socket/untimed.h"

#include "bpf/socket/pending.h"

struct timing_control timing_control SEC(".bss");
struct scan_list scan_list SEC(".bss");

/* Brings `replies` up to date. One segment each way is one request; anything else is irregular. */
static __always_inline void catch_up(struct connection *connection, struct tcp_sock *tcp)
{
	struct untimed *untimed = &connection->untimed;
	__u32 out = BPF_CORE_READ(tcp, data_segs_out) - BPF_CORE_READ(tcp, total_retrans);
	__u32 in = BPF_CORE_READ(tcp, data_segs_in);
	__u32 sent = out - untimed->segments_out, received = in - untimed->segments_in;

	untimed->segments_out = out;
	untimed->segments_in = in;
	if (!untimed->has_baseline || timing_control.scan.step == SCAN_BEGIN) {
		/* It was idle until now, and so may have been in use since the last burst. */
		if (!untimed->has_baseline && timing_control.sampled)
			count_loss(LOSS_CONNECTIONS, 1);
		atomic_add(&timing_control.scan.irregular,
			   untimed->counted * (1ULL + timing_control.max_extra_weight));
		untimed->replies = untimed->counted + untimed->repeated;
		untimed->has_baseline = true;
		return;
	}

	__u32 replies = min_u64(sent, received + 1ULL);
	__u32 apart = sent > received ? sent - received : received - sent;

	untimed->replies += replies;
	atomic_add(&timing_control.scan.replies, replies);
	atomic_add(&timing_control.scan.irregular, apart ? apart - 1 : 0);
}

static __always_inline __s32 due(const struct untimed *untimed)
{
	return (__s32)(untimed->replies - untimed->counted - untimed->repeated);
}

/* Adds `times` mean requests to a bucket. */
__global int repeat_mean(struct bucket *bucket, __u64 times)
{
	__u64 count = bucket ? bucket->count : 0, added_ns = 0;

	if (!count)
		return 0;
	for (int stage = 0; stage < STAGES; stage++) {
		__u64 straight_ns = bucket->straight_ns[stage] / count * times;
		__u64 stage_ns = bucket->stage_ns[stage] / count * times;

		atomic_add(&bucket->straight_ns[stage], straight_ns);
		atomic_add(&bucket->stage_ns[stage], stage_ns);
		added_ns += straight_ns + stage_ns;
		for (int phase = 0; phase < PHASES; phase++)
			atomic_add(&bucket->phase_ns[stage][phase],
				   bucket->phase_ns[stage][phase] / count * times);
	}
	atomic_add(&bucket->count, times);
	tally(TALLY_IN_FLIGHT_OFFSET_NS, -added_ns);
	return 1;
}

/* What no timed request has stood in for is taken to be like the connection's last one. */
static __always_inline void count_the_rest(struct connection *connection)
{
	struct untimed *untimed = &connection->untimed;
	struct bucket_key key = connection->request.key;

	untimed->owed = 0;

	__s32 rest = due(untimed);

	if (rest <= 0)
		return;
	untimed->repeated += rest;
	tally(TALLY_UNTIMED, rest);
	if (!key.process_id) {
		atomic_add(&timing_control.scan.irregular, rest);
		if (timing_control.model_key.endpoint == key.endpoint)
			key = timing_control.model_key;
	}
	if (!repeat_mean(bpf_map_lookup_elem(&buckets, &key), rest))
		count_loss(LOSS_REQUESTS, rest);
}

int settle_untimed(struct connection *connection, __u64 sk)
{
	if (!connection || connection->is_unix)
		return 0;
	catch_up(connection, (void *)sk);
	count_the_rest(connection);
	return 0;
}

/* The hooks have missed events, or will: nothing is known of it until it next reads a request. */
static __always_inline void mark_out_of_sync(struct connection *connection)
{
	abandon_requests(connection);
	connection->untimed.out_of_sync = true;
	connection->request.counted = false;
	connection->began_with_reply = false;
}

__global int scan_connection(struct connection *connection, __u64 address)
{
	enum scan_step step = timing_control.scan.step;

	if (!connection || connection->direction != DIRECTION_INBOUND)
		return 0;

	struct untimed *untimed = &connection->untimed;

	if (step == SCAN_PAUSE || step == SCAN_RESUME)
		mark_out_of_sync(connection);
	if (connection->is_unix) {
		timing_control.scan.irregular += untimed->counted - untimed->replies;
		untimed->replies = untimed->counted;
		return 0;
	}
	catch_up(connection, (void *)address);
	if (connection->request.key.process_id)
		timing_control.model_key = connection->request.key;
	if (step == SCAN_CHECK && (due(untimed) > 1 || due(untimed) < -1))
		timing_control.scan.irregular += due(untimed) > 0 ? due(untimed) : -due(untimed);
	else if (step == SCAN_RESUME)
		untimed->owed = due(untimed);
	else if (step == SCAN_SETTLE)
		count_the_rest(connection);
	return 0;
}

static long visit_connection(__u32 index, void *unused)
{
	__u64 socket = scan_list.sockets[bounded(index, MAX_SCANNED)];

	scan_connection(connection_at((void *)socket), socket);
	return 0;
}

/* Attached to nothing: user space runs it. */
SEC("?raw_tp")
int scan_connections(void *ctx)
{
	bpf_loop(min_u64(scan_list.count, MAX_SCANNED), visit_connection, NULL, 0);
	timing_control.scanned_ns = bpf_ktime_get_ns();
	return 0;
}
