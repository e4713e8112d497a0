#include "bpf/trace/capture.h"

#define MOST_PIECES 1024 /* of one call: the kernel's own limit */
#define FRAMES_WINDOW_BYTES 1024

/* Moves on within one piece of the buffers, or to the next. Returns whether more is wanted. */
__global int capture_step(struct capture *capture)
{
	if (!capture || (!capture->buffers.piece.length && !next_piece(&capture->buffers)))
		return false;
	struct user_piece *piece = &capture->buffers.piece;
	__u64 length = capture->event.length, bytes = min_u64(piece->length, capture->to_skip);

	if (bytes) {
		capture->to_skip -= bytes;
	} else {
		bytes = min_u64(piece->length, capture->wanted - length);
		if (bpf_probe_read_user(&capture->bytes[bounded(length, WINDOW_BYTES)],
					bounded(bytes, WINDOW_BYTES + 1), (void *)piece->address))
			return false;
		capture->event.length = length + bytes;
		capture->left -= bytes;
	}
	piece->address += bytes;
	piece->length -= bytes;
	return capture->event.length < capture->wanted;
}

static long take_capture_step(__u32 index, struct capture **capture)
{
	return stop_if(!capture_step(*capture));
}

/* Passes one frame of the window, or a byte of its prefix. Returns whether there is more. */
__global int hop(struct capture *capture)
{
	if (!capture)
		return false;
	struct frames *frames = &capture->frames;
	__u32 at = capture->at, length = capture->event.length;

#pragma nounroll
	for (int i = 0; i < FRAME_PREFIX_BYTES && !frames->left && at < length; i++)
		frames_take_prefix(frames, capture->bytes[at++ & (WINDOW_BYTES - 1)]);
	capture->at = at + frames_pass(frames, length - at);
	return capture->at < length && !frames->lost;
}

static long take_hop(__u32 index, struct capture **capture)
{
	return stop_if(!hop(*capture));
}

int capture_submit(struct capture *capture)
{
	if (!capture)
		return 0;
	__u64 bytes = sizeof(capture->event) + bounded(capture->event.length, WINDOW_BYTES + 1);

	if (bpf_ringbuf_output(&trace_events, &capture->event, bytes, trace_wakeup())) {
		count_loss(LOSS_TRACE_EVENTS, 1);
		capture->lost = true;
	}
	return 0;
}

static __always_inline void copy_window(struct capture *capture, __u32 most)
{
	capture->wanted =
		min_u64(capture->event.length + min_u64(capture->left, most), WINDOW_BYTES);
	if (capture->event.length < capture->wanted && capture_step(capture))
		bpf_loop(2 * MOST_PIECES, take_capture_step, &(struct capture *){ capture }, 0);
}

/* Returns how many bytes to skip. */
static __always_inline __u32 copy_frames(struct capture *capture)
{
	struct frames *frames = &capture->frames;

	if (!frames_in_body(frames)) {
		copy_window(capture, FRAMES_WINDOW_BYTES);
		capture->at = 0;
		bpf_loop(FRAMES_WINDOW_BYTES, take_hop, &(struct capture *){ capture }, 0);
		capture->lost |= frames->lost || !capture->event.length;
	}
	return frames_in_body(frames) ? frames_pass(frames, capture->left) : 0;
}

static __always_inline __u32 copy_start(struct capture *capture)
{
	__u32 left = capture->left;

	copy_window(capture, capture->most);
	capture->most -= left - capture->left;
	return capture->most && capture->event.length == WINDOW_BYTES ? 0 : capture->left;
}

int capture_window(struct capture *capture)
{
	if (!capture)
		return false;
	struct trace_event *event = &capture->event;

	event->skipped = capture->by_frames ? copy_frames(capture) : copy_start(capture);
	capture->to_skip += event->skipped;
	capture->left -= event->skipped;
	capture_submit(capture);
	event->flags &= ~(TRACE_ENDS_SEGMENT | TRACE_BEGINS | TRACE_ANSWERS | TRACE_MISSED);
	event->length = event->mark = 0;
	return capture->left && !capture->lost;
}
