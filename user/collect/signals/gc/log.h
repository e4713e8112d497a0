/* The pauses seen so far, in bounded space. */
#pragma once

#include <linux/types.h>

#include "bpf/gc/types.h"
#include "profile/profile.h"

struct pause_tally {
	char name[PAUSE_NAME_SIZE];
	struct response_histogram histogram;
};

struct pause_span {
	uint64_t start_ns, ns;
	int64_t pid;
};

struct pause_log {
	struct response_histogram all;
	VEC(struct pause_tally) kinds;
	VEC(struct pause_span) spans; /* the longest ones, once there are too many */
	uint64_t shortest_kept_ns;
};

void pause_log_add(struct pause_log *log, const struct pause_event *event);
/* Fills the figures of profile->pauses. */
void pause_log_report(struct pause_log *log, struct profile *profile);
/* After pause_log_report(): how much of a span of time the process spent in pauses. */
double pause_log_overlap_ms(const struct pause_log *log, int64_t pid, uint64_t from_ns,
			    uint64_t to_ns);
void pause_log_free(struct pause_log *log);
