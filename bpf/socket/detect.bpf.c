/* A bounded look at a sample of reads. The bytes stay in this scratch space; only counts leave. */
#include "bpf/socket/detect.h"

#include "bpf/protocol/detect.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct glance);
} glances SEC(".maps");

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

__global int step_glance(struct glance *glance)
{
	return glance && glance_step(glance);
}

__global int begin_glance(struct glance *glance)
{
	return glance && glance_begin(glance);
}

static long take_step(__u32 index, struct glance **glance)
{
	return stop_if(!step_glance(*glance));
}

static __always_inline void note_tls_record(struct connection *connection,
					    const struct glance *glance)
{
	if (glance_is_tls_alert(glance)) {
		connection->tls_stage = TLS_CLOSING;
	} else if (glance->bytes[0] == TLS_HANDSHAKE_RECORD) {
		if (connection->tls_stage == TLS_ESTABLISHED)
			tally(TALLY_TLS_HANDSHAKES, 1);
		connection->tls_stage = TLS_HANDSHAKE;
	} else if (glance->bytes[0] == TLS_CHANGE_CIPHER_SPEC) {
		connection->tls_stage = TLS_FINISHING;
	} else {
		connection->tls_stage = TLS_ESTABLISHED;
	}
}

int glance_at_read(struct connection *connection, long bytes)
{
	__u32 first = 0;
	struct glance *glance = bpf_map_lookup_elem(&glances, &first);

	if (!connection || !glance)
		return 0;

	struct user_buffer buffer = buffer_of_read(bytes);
	__u64 length = min_u64(buffer.length, GLANCE_BYTES);
	__u32 stands_for = connection->round_trips - connection->glanced_at ?: 1;

	connection->glanced_at = connection->round_trips;
	__builtin_memset(glance->bytes, 0, 16); /* all that glance_begin reads */
	barrier_var(length);
	if (length > GLANCE_BYTES ||
	    bpf_probe_read_user(glance->bytes, length, (void *)buffer.address))
		length = 0;
	glance->length = length;
	glance->total = bytes;
	if (begin_glance(glance))
		bpf_loop(GLANCE_BYTES, take_step, &glance, 0);

	struct request *request = &connection->request;

	if (glance->protocol == PROTOCOL_TLS)
		note_tls_record(connection, glance);
	else if (request->key.protocol == PROTOCOL_TLS)
		connection->tls_stage = TLS_ESTABLISHED;
	if (glance->protocol != PROTOCOL_OPAQUE && request->key.protocol != PROTOCOL_TLS)
		request->key.protocol = glance->protocol;
	connection->summary.noreply |= glance->noreply;
	if (glance->pipelined)
		tally(TALLY_PIPELINED, stands_for);
	return 0;
}
