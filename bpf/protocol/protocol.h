/*
 * What describes a protocol. Nothing in this folder uses the kernel, so that user space, the tests
 * and the fuzzer compile the same code.
 */
#pragma once

#include "bpf/base/types.h"

#define DETECTION_BYTES 512 /* a power of two */
#define SIGNATURE_BYTES 16
#define HEAD_BYTES 1024 /* the most that a protocol may ask for */

/* The start of one read, and what is found in it. */
struct detection {
	__u8 bytes[DETECTION_BYTES]; /* past `length`, only the first SIGNATURE_BYTES are zero */
	__u32 length;
	__u32 total;	  /* of the read */
	__u32 at;	  /* the next byte to step to */
	__u32 scratch[2]; /* for `step`; zero at first */
	__u8 protocol;
	bool pipelined; /* the read holds more than one request */
	bool noreply;	/* the request gets no answer */
	bool tls_handshake;
};

/* Of a connection. Its protocol gives the members their meaning. */
struct handshake {
	__u8 stage; /* unless it is 0, reads and writes are not requests and replies */
	__u32 bytes;
};

/* Only the name is needed. */
struct protocol {
	const char *name; /* in the profile */
	/* Reads at most SIGNATURE_BYTES, and does not loop. */
	bool (*matches)(const struct detection *detection);
	/* Is given one byte after another, until it returns false. It may skip ahead. */
	bool (*step)(struct detection *detection, __u32 byte);
	/* Whether a write of that size leaves the request open. */
	bool (*is_interim_reply)(long bytes);

	/* For names: of each read of a request that is traced, and of the first of any other. */
	__u32 copied_bytes, head_bytes;
	/* Of every request, where servers empty their buffer by writing a 0 over it. */
	__u8 first_byte;

	bool counts_round_trips; /* one may hold several requests, unseen */
	bool multiplexed;
	bool datagrams;
	bool answers_all;	    /* unless it is a long poll, so silence is a fault */
	bool has_blocking_commands; /* which wait for as long as the client likes */
	bool writes_only_replies;   /* so every write after the first goes on with the reply */
	bool go_reads_ahead;	    /* Go's server reads one byte, to notice a client that left */
	bool wraps_others;	    /* so no later read changes the connection's protocol */

	/* For a protocol with a handshake. The first replaces the usual sample of reads. */
	bool (*wants_detection)(const struct handshake *handshake, long bytes);
	void (*after_detection)(struct handshake *handshake, struct detection *detection);
	void (*handshake_read)(struct handshake *handshake, long bytes);
	void (*handshake_write)(struct handshake *handshake);
};

#define FOUR(a, b, c, d) ((__u32)(a) << 24 | (__u32)(b) << 16 | (__u32)(c) << 8 | (__u32)(d))

static inline __u32 byte_at(const struct detection *detection, __u32 at)
{
	return detection->bytes[at & (DETECTION_BYTES - 1)];
}

static inline __u32 four_at(const struct detection *detection, __u32 at)
{
	return FOUR(byte_at(detection, at), byte_at(detection, at + 1), byte_at(detection, at + 2),
		    byte_at(detection, at + 3));
}
