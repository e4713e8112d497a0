#include "bpf/socket/detect.h"

PER_CPU(struct detection) detections SEC(".maps");

struct user_buffer {
	__u64 address, length;
};

/* Where the current syscall put what it read; the first piece, if it was given several. */
static __always_inline struct user_buffer buffer_of_read(long bytes)
{
	const __u64 msg_iov_offset = 16;
	struct user_buffer buffer = {};
	struct call call;

	read_call(bpf_get_current_task_btf(), &call);
	if (call.class == CALL_READ || call.class == CALL_RECVFROM)
		return (struct user_buffer){ call.args[1], bytes };
	if (call.compat || !class_reads(call.class))
		return buffer;

	__u64 vector = call.args[1];

	if (call.class == CALL_RECVMSG)
		bpf_probe_read_user(&vector, sizeof(vector), (void *)(vector + msg_iov_offset));
	bpf_probe_read_user(&buffer, sizeof(buffer), (void *)vector);
	buffer.length = min_u64(buffer.length, bytes);
	return buffer;
}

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

int protocol_detect(struct connection *connection, long bytes)
{
	struct detection *detection = only_entry(&detections);

	if (!connection || !detection)
		return 0;

	struct user_buffer buffer = buffer_of_read(bytes);
	__u64 length = min_u64(buffer.length, DETECTION_BYTES);
	__u32 weight = connection->round_trips - connection->detected_at ?: 1;

	connection->detected_at = connection->round_trips;
	__builtin_memset(detection->bytes, 0, SIGNATURE_BYTES);
	barrier_var(length);
	if (length > DETECTION_BYTES ||
	    bpf_probe_read_user(detection->bytes, length, (void *)buffer.address))
		length = 0;
	detection->length = length;
	detection->total = bytes;
	if (begin_detection(detection))
		bpf_loop(DETECTION_BYTES, take_step, &detection, 0);
	if (detection->protocol != PROTOCOL_OPAQUE &&
	    !PROTOCOL_GET(protocol_of(connection), wraps_others))
		connection->request.key.protocol = detection->protocol;
	PROTOCOL_CALL(protocol_of(connection), after_detection, (void)0, &connection->handshake,
		      detection);
	if (detection->tls_handshake)
		tally(TALLY_TLS_HANDSHAKES, 1);
	connection->summary.noreply |= detection->noreply;
	if (detection->pipelined)
		tally(TALLY_PIPELINED, weight);
	return 0;
}
