/* What the socket hooks share with user space. */
#pragma once

#include "bpf/request/types.h"

/* A port is a TCP one, or has this bit set for a Unix socket. Markers use 0. */
#define PORT_UNIX 0x80000000U

struct port_key {
	__u64 network; /* the namespace */
	__u64 port;
};

/* The start of a connection's state: the part that user space reads. */
struct connection_summary {
	__u32 unanswered_reads; /* of the open request */
	bool noreply;		/* the client sends commands that get no answer */
	bool one_way;		/* it has sent on for a long time since the last reply */
};

#define CONNECTION_SLOTS 16384
#define IN_FLIGHT_UNIT 64 /* also the size of the sample that counts them */

struct port_state {
	__u64 abandoned; /* requests whose client left before the reply */
	char path[UNIX_PATH_SIZE];
};

/* A UDP socket whose messages have no ids. */
struct datagram_socket {
	__u64 address;
	__u32 open;
	bool was_read, replies;
};

#define PORT_MARKS 1024 /* a power of two */

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): what changes has its own cache line */
struct socket_control {
	bool port_marks[PORT_MARKS]; /* set for the target's ports, and those that end alike */
	__u32 slots_made __own_cache_line;
	__u32 freed_slot;   /* the last, where the search for a free one begins */
	__u32 without_slot; /* connections that found none free */
	bool saw_unix;	    /* an accepted Unix socket */
};
