/* Where the current syscall has the bytes that it has just read or written. */
#pragma once

#include "bpf/task/call.h"

#define MESSAGE_VECTOR_OFFSET 16 /* of msg_iov, which msg_iovlen follows */
#define MULTI_MESSAGE_BYTES 64	 /* a struct mmsghdr */

struct user_buffers {
	struct user_piece piece;
	struct user_piece vector; /* of the pieces that are still to come */
};

/* The address of the struct msghdr, or 0. `message` counts those of one recvmmsg or sendmmsg. */
static __always_inline __u64 message_of(const struct call *call, __u32 message)
{
	if (call->class == CALL_RECVMMSG || call->class == CALL_SENDMMSG)
		return call->args[1] + (__u64)message * MULTI_MESSAGE_BYTES;
	return call->class == CALL_RECVMSG || call->class == CALL_SENDMSG ? call->args[1] : 0;
}

/* They are empty where the bytes never pass through a call's arguments: sendfile, splice, io_uring.
 */
static __always_inline void find_buffers(struct user_buffers *buffers, const struct call *call,
					 __u32 message, long bytes)
{
	*buffers = (struct user_buffers){};
	if (call->class == CALL_READ || call->class == CALL_RECVFROM || call->class == CALL_WRITE)
		buffers->piece = (struct user_piece){ call->args[1], bytes };
	else if (call->compat)
		return;
	else if (call->class == CALL_READV || call->class == CALL_WRITEV)
		buffers->vector = (struct user_piece){ call->args[1], call->args[2] };
	else if (message_of(call, message))
		bpf_probe_read_user(&buffers->vector, sizeof(buffers->vector),
				    (void *)(message_of(call, message) + MESSAGE_VECTOR_OFFSET));
}

static __always_inline bool next_piece(struct user_buffers *buffers)
{
	struct user_piece *vector = &buffers->vector;

	if (!vector->length ||
	    bpf_probe_read_user(&buffers->piece, sizeof(buffers->piece), (void *)vector->address))
		return false;
	vector->address += sizeof(struct user_piece);
	vector->length--;
	return true;
}

/* Once the call has returned. */
static __always_inline __u32 message_bytes(__u64 messages, __u32 message)
{
	return user_word(messages + (message + 1ULL) * MULTI_MESSAGE_BYTES - sizeof(__u64));
}

/* The first piece, if the call was given several. */
static __always_inline struct user_piece first_buffer_of(const struct call *call, __u32 message,
							 long bytes)
{
	struct user_buffers buffers;

	find_buffers(&buffers, call, message, bytes);
	next_piece(&buffers);
	buffers.piece.length = min_u64(buffers.piece.length, bytes);
	return buffers.piece;
}

static __always_inline struct user_piece first_buffer(__u32 message, long bytes)
{
	struct call call;

	read_call(bpf_get_current_task_btf(), &call);
	return first_buffer_of(&call, message, bytes);
}
