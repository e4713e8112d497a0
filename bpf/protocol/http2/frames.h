/* Follows the frames of one direction, to know which bytes are bodies and need not be copied. */
#pragma once

#include "bpf/protocol/protocol.h"

#define FRAME_PREFIX_BYTES 4 /* the length and the type */
#define FRAME_REST_BYTES 5   /* the flags and the stream */
#define PREFACE_BYTES 24
#define LAST_FRAME_TYPE 0x10

/* All zeroes is between two frames. */
struct frames {
	__u32 left; /* of the present frame, after its prefix */
	__u32 body; /* its length, if it is DATA */
	__u32 prefix;
	__u8 prefix_bytes;
	bool lost; /* what came was no frame */
};

/* Takes a byte when `left` is 0. */
static inline void frames_take_prefix(struct frames *frames, __u8 byte)
{
	__u32 prefix = frames->prefix = frames->prefix << 8 | byte, type = prefix & 0xff;

	if (++frames->prefix_bytes < FRAME_PREFIX_BYTES)
		return;
	bool is_preface = prefix == FOUR('P', 'R', 'I', ' ');

	frames->prefix_bytes = 0;
	frames->left =
		is_preface ? PREFACE_BYTES - FRAME_PREFIX_BYTES : (prefix >> 8) + FRAME_REST_BYTES;
	frames->body = type ? 0 : prefix >> 8;
	frames->lost |= type > LAST_FRAME_TYPE && !is_preface;
}

/* Passes up to `most` bytes of the present frame, and returns how many. */
static inline __u32 frames_pass(struct frames *frames, __u32 most)
{
	__u32 bytes = frames->left < most ? frames->left : most;

	frames->left -= bytes;
	return bytes;
}

static inline bool frames_in_body(const struct frames *frames)
{
	return frames->left && frames->left <= frames->body;
}
