/*
 * A datagram's peer is not yet known where it is seen. So a DNS reply is matched by its id, and any
 * other goes to the newest request of its socket. Each open request borrows an entry of
 * `connections`, under an odd key, which no socket has.
 */
#include "bpf/socket/datagrams.h"

#include "bpf/request/counting.h"
#include "bpf/socket/tracing.h"

#define EXCHANGES 2048 /* these three are powers of two */
#define DATAGRAM_SOCKETS 256
#define MOST_OPEN 256 /* of one socket, without ids */
#define PLACES_OF_A_TAG 4
#define WITHOUT_ID (1U << 16) /* in a tag */
#define MOST_MESSAGES 1024    /* of one call: the kernel's own limit */
#define REPLY_WITHIN_NS (5 * NS_PER_S)

struct datagram_socket datagram_sockets[DATAGRAM_SOCKETS] SEC(".bss");

static __always_inline __u64 key_of_place(__u64 sk, __u32 tag, __u32 place)
{
	return 2 * ((mix(sk, tag) + place) & (EXCHANGES - 1)) + 1;
}

/* With `is_new`, a free place, or else the last. Otherwise that of the open request, or 0. */
__global __u64 find_exchange(__u64 sk, __u32 tag, __u32 is_new)
{
#pragma nounroll
	for (__u32 place = 0; place < PLACES_OF_A_TAG; place++) {
		__u64 key = key_of_place(sk, tag, place);
		const struct connection *exchange = table_find(connections, key);
		bool is_open = exchange && exchange->request.start.reader &&
			       ns_since_jiffy(exchange->request.start.read_jiffy) < REPLY_WITHIN_NS;

		if (is_new ? !is_open
			   : is_open && exchange->request.socket == sk &&
				     exchange->write_seq == tag)
			return key;
	}
	return is_new ? key_of_place(sk, tag, PLACES_OF_A_TAG - 1) : 0;
}

/* Returns the key of its entry, or 0. */
__global __u64 open_exchange(struct thread *thread, __u64 sk, __u32 tag)
{
	__u64 key = find_exchange(sk, tag, true);
	struct connection *exchange = table_add(connections, key, LOSS_CONNECTIONS);

	if (!thread || !exchange)
		return 0;
	struct request *request = &exchange->request;

	if (request->start.reader) {
		tally(TALLY_UNANSWERED_READS, 1);
		release(request, NULL);
	}
	if (request->socket != sk)
		request->key.port = port_of((void *)sk).port;
	if (!exchange->trace.serial) {
		exchange->trace.serial = new_serial();
		trace_control.serves = true;
	}
	request->socket = sk;
	request->key.protocol = tag & WITHOUT_ID ? PROTOCOL_UDP : PROTOCOL_DNS;
	request->start = (struct request_start){ .arrived_jiffy = this_jiffy() };
	exchange->write_seq = tag;
	exchange->round_trips++;
	exchange->trace.message = thread->trace.message;
	exchange->trace.missed = true;
	__u64 now_ns = time_if_sampled(thread, request);

	request->start.arrived_ns = now_ns;
	request_take(request, thread, now_ns);
	return key;
}

static __always_inline __u64 close_exchange(struct thread *thread, __u64 sk, __u32 tag)
{
	__u64 key = find_exchange(sk, tag, false);
	struct connection *exchange = table_find(connections, key);

	if (!exchange)
		return 0;
	request_answer(&exchange->request, thread, 0);
	exchange->trace.message = thread->trace.message;
	return key;
}

/* Apart from those two, which would add to the frames of the deepest calls. */
__global int trace_query(struct thread *thread, __u64 key, long bytes)
{
	struct connection *exchange = table_find(connections, key);

	if (thread && exchange)
		trace_read(exchange, thread, max_u64(bytes, 2), true);
	return 0;
}

__global int trace_answer(struct thread *thread, __u64 key, long bytes)
{
	struct connection *exchange = table_find(connections, key);

	if (thread && exchange)
		trace_write(exchange, thread, bytes, true, false);
	return 0;
}

/* A socket that has been read, and then written, is taken to answer. Returns a tag, or 0. */
__global int tag_without_id(__u64 sk, __u32 reads)
{
	struct datagram_socket *socket = &datagram_sockets[mix(0, sk) & (DATAGRAM_SOCKETS - 1)];

	if (BPF_CORE_READ((struct sock *)sk, __sk_common.skc_state) == TCP_ESTABLISHED)
		return 0;
	if (socket->address != sk)
		*socket = (struct datagram_socket){ .address = sk, .was_read = reads };
	if (!socket->was_read)
		return 0;
	socket->replies |= !reads;
	if (!socket->replies || (!reads && !socket->open))
		return 0;
	return WITHOUT_ID | ((reads ? socket->open++ : --socket->open) & (MOST_OPEN - 1));
}

/* Returns a tag, or -1 if it is no request and no reply to one. */
__global int tag_of(struct thread *thread, __u64 sk, long bytes, __u32 reads)
{
	__u8 header[DNS_HEADER_BYTES];

	if (!thread)
		return -1;
	struct user_piece first = first_buffer(thread->trace.message, bytes);

	if (first.length > sizeof(header) - 1 &&
	    !bpf_probe_read_user(header, sizeof(header), (void *)first.address)) {
		if (dns_is_message(header, !reads))
			return header[0] << 8 | header[1];
		if (dns_is_message(header, reads))
			return -1; /* a resolver's own query */
	}
	return tag_without_id(sk, reads) ?: -1;
}

static __always_inline void take_datagram(struct thread *thread, __u64 sk, long bytes, bool reads)
{
	int tag = tag_of(thread, sk, bytes, reads);

	if (tag >= 0 && reads)
		trace_query(thread, open_exchange(thread, sk, tag), bytes);
	else if (tag >= 0)
		trace_answer(thread, close_exchange(thread, sk, tag), bytes);
}

/* How many messages the current call has room for. Their address is left in the thread. */
__global int messages_of_call(struct thread *thread)
{
	struct call call;

	read_call(bpf_get_current_task_btf(), &call);
	if (!thread || (call.class != CALL_RECVMMSG && call.class != CALL_SENDMMSG))
		return 0;
	thread->messages = call.args[1];
	return min_u64((__u32)call.args[2], MOST_MESSAGES);
}

static __always_inline int next_datagram(struct thread *thread, __u64 sk, long bytes, bool reads)
{
	if (!thread)
		return 0;
	__u32 room = messages_of_call(thread);

	if (thread->trace.message >= room || thread->trace.reads_messages != reads)
		thread->trace.message = 0;
	if (bytes >= 0)
		take_datagram(thread, sk, bytes, reads);
	thread->trace.message =
		bytes >= 0 && thread->trace.message + 1U < room ? thread->trace.message + 1 : 0;
	thread->trace.reads_messages = reads;
	return 0;
}

/* Two, so that the verifier has only half of it to check for each hook. */
int datagram_read(struct thread *thread, __u64 sk, long bytes)
{
	return next_datagram(thread, sk, bytes, true);
}

int datagram_written(struct thread *thread, __u64 sk, long bytes)
{
	return next_datagram(thread, sk, bytes, false);
}

__global long bytes_of_message(__u64 messages, __u32 index, long result)
{
	return messages ? message_bytes(messages, index) : result;
}

int datagrams_of_call(struct thread *thread, __u64 sk, long result, __u32 reads)
{
	if (!thread || result < 0)
		return 0;
	__u64 messages = messages_of_call(thread) ? thread->messages : 0;

#pragma nounroll
	for (__u32 i = 0; i < MOST_OPEN && i < (messages ? result : 1); i++) {
		thread->trace.message = i;
		take_datagram(thread, sk, bytes_of_message(messages, i, result), reads);
	}
	return 0;
}
