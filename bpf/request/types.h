/* Requests' histograms and paths, as user space reads them. */
#pragma once

#include "bpf/offcpu/types.h"

/* Each doubling of the response time has 16 buckets, so one is at most 6% wide. */
#define BUCKET_STEP_BITS 4

struct bucket_key {
	__u64 process_id;
	__u32 endpoint;
	__u16 bucket;
	__u16 protocol;
};

enum stage {
	STAGE_QUEUED, /* before the first read */
	STAGE_SERVED,
	STAGES
};

struct bucket {
	__u64 count, max_ns;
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
