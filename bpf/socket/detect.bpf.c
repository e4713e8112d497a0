#include "bpf/socket/detect.h"

#include "bpf/task/buffers.h"
#include "bpf/trace/trace.h"

PER_CPU(struct detection) detections SEC(".maps");

__global int step_detection(struct detection *detection)
{
	return detection && detection_step(detection);
}

__global int begin_detection(struct detection *detection)
{
	return detection && detection_begin(detection);
}

static long take_step(__u32 index, struct detection **detection)
{
	return stop_if(!step_detection(*detection));
}

/* NULL only if the kernel has lost the CPU's entry. */
static __always_inline struct detection *look_at(struct user_piece buffer, long bytes)
{
	struct detection *detection = only_entry(&detections);
	__u64 length = min_u64(buffer.length, DETECTION_BYTES);

	if (!detection)
		return NULL;
	__builtin_memset(detection->bytes, 0, SIGNATURE_BYTES);
	barrier_var(length);
	if (length > DETECTION_BYTES ||
	    bpf_probe_read_user(detection->bytes, length, (void *)buffer.address))
		length = 0;
	detection->length = length;
	detection->total = bytes;
	return detection;
}

static __always_inline void follow_streams(struct connection *connection,
					   const struct detection *detection)
{
	if (!trace_settings.enabled || !window_is_open() || by_streams(connection) ||
	    !PROTOCOL_GET(detection->protocol, multiplexed))
		return;
	connection->request.key.by_streams = true;
	__builtin_memset(connection->trace.frames, 0, sizeof(connection->trace.frames));
}

int detect_streams(struct connection *connection, __u64 address, long bytes)
{
	if (!connection || by_streams(connection))
		return 0;
	struct detection *detection =
		look_at((struct user_piece){ address, min_u64(bytes, SIGNATURE_BYTES) }, bytes);

	if (!detection)
		return 0;
	begin_detection(detection);
	follow_streams(connection, detection);
	return 0;
}

/* The first few round trips, then ever fewer. A prime falls in step with no cycle of commands. */
static __always_inline __u32 detection_gap(__u32 round_trips)
{
	return round_trips < 32 ? max_u64(round_trips, 1) : round_trips < 1024 ? 61 : 509;
}

/*
 * The steps only look for a pipeline, unless the protocol is unknown. Where connections come and
 * go, one first request stands for several.
 */
static __always_inline __u32 weight_of_steps(const struct connection *connection,
					     const struct detection *detection)
{
	const __u32 many_connections = 1024, one_in = 16;

	if (connection->round_trips || detection->protocol == PROTOCOL_OPAQUE ||
	    connection->trace.serial / settings.cpu_count < many_connections)
		return 1;
	return bpf_get_prandom_u32() % one_in ? 0 : one_in;
}

int protocol_detect(struct connection *connection, long bytes)
{
	struct detection *detection = look_at(first_buffer(0, bytes), bytes);

	if (!connection || !detection)
		return 0;
	__u32 weight = connection->round_trips - connection->detected_at ?: 1;

	connection->detected_at = connection->round_trips;
	connection->detect_at = connection->round_trips + detection_gap(connection->round_trips);
	if (begin_detection(detection) && (weight *= weight_of_steps(connection, detection)))
		bpf_loop(DETECTION_BYTES, take_step, &detection, 0);
	if (detection->protocol != PROTOCOL_OPAQUE &&
	    !PROTOCOL_GET(protocol_of(connection), wraps_others)) {
		connection->request.key.protocol = detection->protocol;
		follow_streams(connection, detection);
	}
	if (connection->direction != DIRECTION_INBOUND)
		return 0;
	PROTOCOL_CALL(protocol_of(connection), after_detection, (void)0, &connection->handshake,
		      detection);
	if (detection->tls_handshake)
		tally(TALLY_TLS_HANDSHAKES, 1);
	connection->summary.noreply |= detection->noreply;
	if (detection->pipelined)
		tally(TALLY_PIPELINED, weight);
	return 0;
}
