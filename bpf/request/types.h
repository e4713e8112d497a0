/* Requests' histograms and paths, as user space reads them. */
#pragma once

#include "bpf/offcpu/types.h"

/* Each doubling of the response time has 16 buckets, so one is at most 6% wide. */
#define BUCKET_STEP_BITS 4

enum stage {
	STAGE_QUEUED, /* before the first read */
	STAGE_SERVED,
	STAGES
};

struct bucket {
	__u64 count, max_ns;
	__u64 untimed; /* of `count` */
	__u64 bytes;   /* that were read, of some requests with the same key but for the bucket */
	__u64 straight_ns[STAGES];	/* of requests whose thread ran from arrival to reply */
	__u64 stage_ns[STAGES];		/* of the others */
	__u64 phase_ns[STAGES][PHASES]; /* as far back as their threads' histories reached */
};

#define REQUEST_CAUSES 4

struct cause_share {
	__u64 ns[STAGES];
	__u16 cause, phase;
};

struct bucket_cause_key {
	__u32 bucket;
	__u16 cause, phase;
};

struct traced_path {
	__u64 phase_ns[STAGES][PHASES];
	struct cause_share causes[REQUEST_CAUSES];
};

#define SLOWEST 10

struct slow_record {
	__u64 arrived_ns, read_ns, response_ns;
	struct bucket_key key;
	__u32 tid;
	bool straight;
	struct peer peer;
	struct traced_path path;
};

struct slow_records {
	struct slow_record records[SLOWEST];
};

/* Every request notes the jiffies. The finer times are right only once `read_ns` is set. */
struct request_start {
	__u64 arrived_ns, read_ns;
	__u64 reader; /* the thread that read it; 0 unless the request is open */
	__u32 arrived_jiffy, read_jiffy;
	__u32 read;   /* the number of its first read, while its stamp is still to be looked at */
	bool stamped; /* a hook saw it arrive; else arrived_ns is TCP's word, or 0 */
};

/* How many of a service's requests are timed. Services share one if their numbers end alike. */
#define TIMING_RATES 256

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each has its own cache line */
struct timing_rate {
	__u64 since_ns __own_cache_line;
	__u64 counts;	 /* since then: the timed requests, above 32 bits of all */
	__u32 most_skip; /* twice the mean number of requests between two timed ones */
};

#define LEAST_PAUSE_NS (LEAST_STALL_MS * 1000000ULL)
#define KEPT_PAUSES 2048

/* A thread kept requests waiting, and answered none. Later replies amend the record. */
struct pause {
	__u64 from_ns, to_ns;
	__u64 silent_from_ns; /* no other thread answered either; 0 unless that was for long */
	__u64 youngest_ns;
	__u64 process_id;
	__u32 tid;
	__u32 requests;
	__u32 quick_before; /* those that waited throughout, after a quick one on their connection
			     */
	__u16 cause;	    /* of the longest wait in `phase`, or 0 */
	__u8 phase;
	bool parked; /* the thread was free for other requests */
};

#define LEAST_TURN_NS (LEAST_TURN_MS * 1000000ULL)
#define KEPT_TURNS 512

/* An event loop neither polled nor replied for long, and a request lay unread. */
struct long_turn {
	__u64 from_ns, to_ns;
	__u64 process_id;
	__u32 tid;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has its own cache line */
struct request_control {
	__u32 timing_gap_ns; /* a service has one request timed in about this long; 0 for all */
	__u32 slow_jiffies;  /* a request of this age is timed in any case */
	/* Of the whole target: its last reply, and the last long time without any. */
	__u64 replied_jiffy __own_cache_line;
	__u64 silent_from_ns, silent_to_ns;
	__u64 pause_count, turn_count; /* so far */
};
