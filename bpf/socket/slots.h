/* A dense list of the accepted connections: a walk of their table takes 2 ms even if it is empty.
 */
#pragma once

#include "bpf/socket/connection.h"

extern __u64 slots[CONNECTION_SLOTS];

static __always_inline struct sock *socket_in_slot(__u32 index)
{
	return (void *)slots[bounded(index, CONNECTION_SLOTS)];
}

int take_slot(struct connection *connection, __u64 address);
int free_slot(struct connection *connection);
/* The requests that are unread or unanswered right now, by a sample, times IN_FLIGHT_UNIT. */
__u64 count_in_flight(void);
