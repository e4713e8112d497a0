/* The events from which user space follows requests: their names, their CPU time and their calls.
 */
#pragma once

#include "bpf/base/types.h"

enum trace_kind {
	TRACE_READ,   /* of a request */
	TRACE_WRITE,  /* of a reply */
	TRACE_CALL,   /* a write to an upstream */
	TRACE_RETURN, /* a read from one */
	TRACE_PATH,   /* the bytes are the struct traced_path of the write that follows */
	TRACE_CLOSE,
	TRACE_PARK, /* the thread waits for other work */
	TRACE_WAKE, /* it wakes one that did */
	TRACE_MARK, /* a stack was taken of it */
};

enum trace_flag {
	/* Of the thread. A segment is its running from one event to the next. */
	TRACE_ENDS_SEGMENT = 1 << 0, /* without it, the event only brings bytes */
	TRACE_AFTER_GAP = 1 << 1,    /* it has parked since its last event, or gone unseen */
	TRACE_FOLLOWING = 1 << 2,    /* it works for a request that is followed */
	TRACE_OF_POOL = 1 << 3,	     /* it works on requests, and reads none */
	TRACE_HAS_TASKS = 1 << 4,    /* goroutines or asyncio's tasks take turns on it, unseen */
	TRACE_WOKEN_HOLDS = 1 << 5,  /* the thread that it wakes has requests to answer */
	/* Of the connection. */
	TRACE_BEGINS = 1 << 6,	    /* a round trip */
	TRACE_ANSWERS = 1 << 7,	    /* the first write of the reply */
	TRACE_STRAIGHT = 1 << 8,    /* its thread ran from the arrival on */
	TRACE_LATE = 1 << 9,	    /* a read that is told only at its reply, by its first bytes */
	TRACE_MISSED = 1 << 10,	    /* traffic before this went unseen */
	TRACE_BY_STREAMS = 1 << 11, /* user space counts its requests */
	TRACE_ENCRYPTED = 1 << 12,  /* so no bytes come with it */
	TRACE_PLAINTEXT = 1 << 13,  /* the bytes are from a TLS library */
	TRACE_DATAGRAM = 1 << 14,
};

/* Each has odds of its own in the draws, so that the many quick ones cannot crowd out the rest. */
enum trace_tier {
	TIER_QUICK,
	TIER_MIDDLE, /* a tick fell between its read and its reply */
	TIER_SLOW,
	TIERS
};

#define NO_EARLY_DRAW 0xffff
#define UNKNOWN_NS (~0ULL)
#define TRACED_REQUEST(connection, round_trip) ((__u64)(connection) << 32 | (round_trip))

/* `length` bytes follow it. */
struct trace_event {
	__u64 time_ns;
	__u64 process_id, thread;
	__u64 task, parent; /* the goroutine and the one that started it, or asyncio's context */
	__u64 cpu_ns;	    /* of the segment that it ends, or UNKNOWN_NS */
	/* The connection's serial number and its round trip; 0 for one that is not followed. */
	__u64 request;
	union {
		__u64 arrived_ns; /* READ */
		__u64 peer;	  /* CALL: a key of `objects` */
		__u64 woken;	  /* WAKE: the thread */
	};
	__u64 read_ns; /* READ: when the last of its bytes arrived; of a late one, when it was read
			*/
	__u32 mark;    /* of the stack that was taken here, or 0 */
	__u32 service, port, burst;
	__u32 skipped; /* bytes of the same call that follow, and were not copied */
	__u16 length, flags;
	__u16 weight;	  /* in a burst, how many like it this stands for; outside, 0 */
	__u16 stands_for; /* at an answer: the same for counting, by a draw of its own */
	__u16 drawn;	  /* at a beginning: the same by a draw made then, or NO_EARLY_DRAW */
	__u8 kind, protocol;
	__u8 tier; /* at an answer */
};

/*
 * A service is the processes of one name in one cgroup. Its gate says how much of the time all that
 * it does is traced. Services share one if their numbers end alike.
 */
#define TRACE_GATES 256

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has its own cache line */
struct trace_gate {
	__u16 one_in;		   /* bursts; 0 or 1 for always */
	__u16 drawn_one_in[TIERS]; /* requests that are drawn to be counted by name */
	bool pipelines;		   /* so a draw comes at the read, and brings all its bytes */
	bool is_fast;	   /* so even the copy of each request's start would cost too much */
	__u32 length_bits; /* a burst lasts 2 to the power of this many jiffies */
	__u64 cpu_ns __own_cache_line; /* of the threads that use sockets */
};

#define FOLLOWED_SLOTS 4096 /* a power of two */

/* Requests and tasks that are followed have a tag in a table, in the slot that their hash gives. */
#define FOLLOWED_SLOT(id) (SCATTERED(id) >> 48 & (FOLLOWED_SLOTS - 1))
#define FOLLOWED_TAG(id) ((__u32)(SCATTERED(id) >> 16) | 1)

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has its own cache line */
struct trace_control {
	bool saw_splice; /* to a socket; its reads then need a hook of their own */
	bool serves;	 /* the target has used an accepted socket */
	__u64 next_call_stack_ns __own_cache_line;
	__u32 marks;	   /* numbered so far */
	__u32 woken_jiffy; /* when user space was last woken */
};

struct trace_settings {
	bool enabled;
	bool exact; /* the gates stay open */
	bool has_plaintext;
	bool takes_stacks; /* of calls to upstreams */
};
