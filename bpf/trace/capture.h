/* Copies what a read or a write carried out of the target's buffers, and sends it with an event. */
#pragma once

#include "bpf/protocol/http2/frames.h"
#include "bpf/task/buffers.h"
#include "bpf/trace/trace.h"

#define MOST_WINDOWS 512
#define WINDOW_BYTES 4096 /* that one event brings at most */

struct capture {
	/* The caller sets these. */
	struct user_buffers buffers;
	__u32 left; /* of the call's bytes */
	__u32 most; /* to copy, unless `by_frames` */
	bool by_frames;
	struct frames frames;

	bool lost; /* the ring was full, or the frames could not be followed */
	__u32 wanted, to_skip, at;
	struct trace_event event;
	__u8 bytes[2 * WINDOW_BYTES]; /* twice, for the verifier */
};

PER_CPU(struct capture) captures __weak SEC(".maps");

/* Sends capture->event with the bytes that it has. */
int capture_submit(struct capture *capture);
/* Fills it first. Returns whether bytes are left. */
int capture_window(struct capture *capture);

static inline long take_window(__u32 index, struct capture **capture)
{
	return stop_if(!capture_window(*capture));
}

/* Sends capture->event, which may have a first byte already, and as many more as the bytes take. */
static __always_inline void capture_send(struct capture *capture)
{
	capture->to_skip = 0;
	if (capture_window(capture))
		bpf_loop(MOST_WINDOWS, take_window, &(struct capture *){ capture }, 0);
	capture->lost |= capture->left != 0;
}
