/* A dense list of the accepted connections: a walk of their table takes 2 ms even if it is empty.
 */
#pragma once

#include "bpf/socket/connection.h"

int take_slot(struct connection *connection, __u64 address);
int free_slot(struct connection *connection);
/* The requests that are unread or unanswered right now, by a sample, times IN_FLIGHT_UNIT. */
__u64 count_in_flight(void);
/* No tracepoint tells when a Unix socket is closed. */
int forget_closed_unix_sockets(void);
