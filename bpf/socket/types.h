/* What the socket hooks share with user space. */
#pragma once

#include "bpf/request/types.h"

#define ARRIVAL_SAMPLE_EVERY 16

/* An endpoint is a TCP port, or has this bit set for a Unix socket. Markers use 0. */
#define ENDPOINT_UNIX 0x80000000U

struct endpoint_key {
	__u64 network; /* the namespace */
	__u64 endpoint;
};

/* The start of a connection's state: the part that user space reads. */
struct connection_summary {
	__u32 unanswered_reads; /* of the open request */
	bool noreply;		/* the client sends commands that get no answer */
};

/* What a pass over the connections does, beside reading TCP's counts. */
enum scan_step {
	SCAN_BEGIN = 1,
	SCAN_CHECK, /* compares them with the hooks' */
	SCAN_PAUSE,
	SCAN_RESUME, /* shares the gap's requests out among those to come */
	SCAN_SETTLE, /* counts all that are not counted yet */
};

#define MAX_SCANNED 16384

/* The keys of `connections`, since walking that table takes 2 ms even if it is empty. */
struct scan_list {
	bool open;   /* new connections are added */
	__u32 count; /* passes MAX_SCANNED if some did not fit */
	__u64 sockets[MAX_SCANNED];
};

struct scan {
	__u32 step;
	__u64 replies, irregular;
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has its own cache line */
struct timing_control {
	bool sampled;
	bool untimed;		/* the socket hooks are, or are about to be, detached */
	__u32 max_extra_weight; /* by one timed request */
	struct scan scan __own_cache_line;
	__u64 scanned_ns;
	struct bucket_key model_key; /* for requests on a connection that was never timed */
};
