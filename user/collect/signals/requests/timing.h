/*
 * Timing a request costs about a microsecond, which matters where requests are very cheap. While
 * that traffic is plain enough for TCP's own counts to number it, only short bursts are timed.
 */
#pragma once

#include "collect/kernel/skeleton.h"
#include "collect/window/pacer.h"

enum timing_state {
	TIMING_ALL,   /* every request is timed */
	TIMING_TRIAL, /* likewise, and TCP's counts are held against the hooks' */
	TIMING_GAP,
	TIMING_BURST,
	TIMING_BURST_END, /* one turn, or longer, in which a burst of probes may run */
	TIMING_LAST_BURST,
};

struct timing {
	struct perfbpf_bpf *bpf;
	enum timing_state state;
	bool allowed;
	struct bursts bursts;
	__u64 since_ns, until_ns; /* of the state */
	__u64 scanned_ns, retry_ns;
	__u64 gap_began_ns, longest_gap_ns; /* the first is 0 outside a gap */
	struct cpu_counts counts;	    /* at since_ns */
};

void timing_configure(struct timing *timing, struct perfbpf_bpf *bpf, bool allowed);
/* Whether it is in a gap, or in a burst whose requests stand in for a gap's. */
bool timing_is_sampled(const struct timing *timing);
/* Does what is due, and returns when more will be. */
__u64 timing_step(struct timing *timing, struct pacer *pacer, __u64 now_ns);
/* Counts every request so far. */
void timing_settle(struct timing *timing);
/* Notes a gap that perfbpf could not end in time. */
void timing_report_delay(const struct timing *timing, struct profile *profile);
void timing_report(const struct cpu_counts *counts, struct profile *profile);
