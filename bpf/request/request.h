/* The life of one request, whatever marks its beginning and end. */
#pragma once

#include "bpf/request/types.h"
#include "bpf/task/call.h"

struct request_start {
	__u64 arrived_ns, read_ns;
	__u64 reader; /* the thread that read it; 0 unless the request is open */
};

/* Where the walk back along a request's path has come to. */
struct walk {
	__u64 at_ns, until_ns;
	__u64 next_thread;
	__u32 sharers;	   /* requests that the answering thread holds */
	__u8 parked_phase; /* 0 until the walk has met a wait that parked the request */
	bool upstream_answered;
};

struct request {
	struct request_start start;
	__u64 answered_ns;
	struct bucket_key key; /* the caller may set endpoint and protocol */
	bool counted;
	__u32 extra_weight; /* the untimed requests that it stands in for */
	bool straight;	    /* its thread ran all the way, and `path` is not filled */
	struct walk walk;
	__u64 socket; /* its address, if it came through one */
	struct traced_path path;
};

extern __u64 slow_floor_ns; /* no faster request can be among the slowest */

int note_slow_request(struct request *request);
/* Adds the time from `from_ns` to `now_ns` to request->path.phase_ns. */
int trace_path(struct request *request, struct thread *thread, __u64 from_ns, __u64 now_ns);

/* Adds to the requests in flight, or with `change` -1 takes back what was added. */
static __always_inline void change_in_flight(__s64 change, __u64 since_ns)
{
	struct cpu_counts *counts = only_entry(&cpu_counts);

	/* The count that the window's end found is the one that is reported. */
	if (!counts || window_has_closed())
		return;
	atomic_add(&counts->tallies[TALLY_IN_FLIGHT], change);
	atomic_add(&counts->tallies[TALLY_IN_FLIGHT_SINCE_NS], change * since_ns);
}
