/* The life of one request, whatever marks its beginning and end. */
#pragma once

#include "bpf/request/types.h"
#include "bpf/vm/vm.h"

/* Where the walk back along a request's path has come to. */
struct walk {
	__u64 at_ns, until_ns;
	__u64 next_thread;
	__u32 sharers;	   /* requests that the answering thread holds */
	__u8 parked_phase; /* 0 until the walk has met a wait that parked the request */
	bool upstream_answered, handed_over;
};

/* The arrival of the first bytes after the read before. */
struct stamp {
	__u64 ns;
	__u32 jiffy;
	__u32 read; /* the number of the read that takes them */
};

/* The reader writes only `reads`, and looks at the rest only if it must. */
struct stamps {
	struct stamp last_two[2] __own_cache_line;
	__u64 last_ns; /* of any bytes */
	__u32 reads;
	bool wanted;  /* the socket was accepted */
	__u64 socket; /* of a Unix one: its struct socket at the last stamp */
};

#define stamp_of_read(stamps, number) (&(stamps)->last_two[(number)&1])

struct request {
	struct request_start start;
	struct bucket_key key; /* the caller may set port and protocol */
	bool counted;
	bool was_quick;	    /* the last one that was answered here */
	bool awaits_client; /* the rest of its reply cannot be written until the client reads */
	bool in_parts;	    /* it was read bit by bit, so its client set the pace */
	__u32 extra_weight; /* the untimed requests that it stands in for */
	__u64 bytes;	    /* that were read, until a bucket has them */
	__u64 answered_ns;
	bool straight; /* its thread ran all the way, and `path` is not filled */
	__u64 socket;  /* its address, if it came through one */
	struct stamps stamps;
	struct walk walk;
	struct traced_path path;
};

HASH_MAP(struct bucket_key, struct bucket, 65536) buckets __weak SEC(".maps");

extern struct request_control request_control;
extern __u64 slow_floor_ns; /* no faster request can be among the slowest */

int note_slow_request(struct request *request);
/* Adds the time from `from_ns` to `now_ns` to request->path.phase_ns. */
int trace_path(struct request *request, struct thread *thread, __u64 from_ns, __u64 now_ns);
/* For a reply that ends a long time without one, or whose request arrived in such a time. */
int note_reply_gap(struct thread *thread, __u64 now_ns);
int note_held_request(struct request *request, struct thread *thread);

/* In Node and asyncio, the first thread nearly always does. */
static __always_inline bool may_run_loop(const struct thread *thread)
{
	return vm_control.has_loops && thread->totals.tid == thread->totals.pid;
}

/*
 * TCP dates a segment in jiffies, which is right, and in microseconds, which any later segment
 * moves, and on some kernels the read itself. The finer time is trusted if the two agree.
 */
static __always_inline __u64 checked_time(__u64 fine_ns, __u32 jiffy, __u64 now_ns)
{
	__u64 coarse_age_ns = ns_since_jiffy(jiffy),
	      fine_age_ns = now_ns - min_u64(fine_ns, now_ns);
	bool agree = fine_age_ns + settings.jiffy_ns >= coarse_age_ns &&
		     fine_age_ns <= coarse_age_ns + settings.jiffy_ns;

	return now_ns - min_u64(agree ? fine_age_ns : coarse_age_ns, now_ns);
}

static __always_inline __u64 arrival_of(const struct request_start *start, __u64 now_ns)
{
	return start->read_ns || start->stamped
		       ? start->arrived_ns
		       : checked_time(start->arrived_ns, start->arrived_jiffy, now_ns);
}

/* Only for the thread that has the request. The stamp lasts until the next read but one. */
static __always_inline void take_stamp(struct request *request)
{
	struct request_start *start = &request->start;
	const struct stamp *stamp = stamp_of_read(&request->stamps, start->read);

	if (start->read && stamp->read == start->read) {
		start->arrived_ns = stamp->ns;
		start->arrived_jiffy = stamp->jiffy;
		start->stamped = true;
	}
	start->read = 0;
}

/* Makes it a timed request. If that is decided after its read, the read is dated to a jiffy. */
static __always_inline void date_request(struct request *request, __u64 now_ns)
{
	struct request_start *start = &request->start;

	if (start->read_ns)
		return;
	take_stamp(request);
	start->arrived_ns = arrival_of(start, now_ns);
	start->read_ns = max_u64(start->arrived_ns, now_ns - ns_since_jiffy(start->read_jiffy));
}
