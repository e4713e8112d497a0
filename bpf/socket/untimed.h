/*
 * Very cheap requests are timed only in short bursts; between them the socket hooks are detached,
 * and TCP's own count of segments gives the number of replies. Timed requests stand in for those.
 */
#pragma once

#include "bpf/socket/connection.h"

/* A request that takes longer could fall between two bursts too often. */
#define LONGEST_SAMPLED_NS (3 * NS_PER_MS)
/* Attaching the hooks disturbs the requests of that moment. */
#define SETTLE_NS (2 * NS_PER_MS)

extern struct timing_control timing_control;
extern struct scan_list scan_list;

static __always_inline void add_to_scan_list(__u64 socket)
{
	__u64 index = scan_list.open ? __sync_fetch_and_add(&scan_list.count, 1) : MAX_SCANNED;

	if (index < MAX_SCANNED)
		scan_list.sockets[bounded(index, MAX_SCANNED)] = socket;
}

/* How many untimed requests the one that is being answered stands in for. */
static __always_inline __u32 take_untimed(struct connection *connection, __u64 now_ns)
{
	struct untimed *untimed = &connection->untimed;
	__u32 extra = untimed->owed > 0 && now_ns > timing_control.scanned_ns + SETTLE_NS
			      ? min_u64(untimed->owed, timing_control.max_extra_weight)
			      : 0;

	untimed->owed -= extra;
	untimed->counted += 1 + extra;
	connection->round_trips += extra;
	return extra;
}

/* Counts what is left when a connection closes. */
int settle_untimed(struct connection *connection, __u64 sk);
