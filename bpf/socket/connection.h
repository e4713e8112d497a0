/* The state of the target's stream sockets. It belongs to the socket, not to a descriptor. */
#pragma once

#include "bpf/offcpu/objects.h"
#include "bpf/protocol/http2/frames.h"
#include "bpf/request/request.h"
#include "bpf/socket/types.h"

#include <bpf/bpf_endian.h>

enum direction {
	DIRECTION_NONE,	   /* not a stream socket */
	DIRECTION_INBOUND, /* accepted */
	DIRECTION_OUTBOUND,
	DIRECTION_PAIR,
};

/* See routine.h. */
enum routine {
	ROUTINE_NONE,
	ROUTINE_IDLE,
	ROUTINE_OPEN,
};

#define HEAD_START_BYTES 32 /* a head goes on with the next read if it has less than this */

/* See tracing.h. */
struct connection_trace {
	__u32 serial;
	bool followed, followed_before; /* its present round trip, and the last */
	bool missed, was_told;		/* by user space */
	__u8 byte_ahead; /* of the next request, which Go's server has read by itself */
	__u16 drawn;	 /* as in trace_event */
	__u16 message;	 /* as in the thread, for a datagram */
	__u32 head_length, request_bytes;
	struct user_piece
		first_read;	/* of the request; without `head_length`, its start is only there */
	__u64 ssl;		/* OpenSSL's object */
	struct user_piece told; /* the plaintext that was last written */
	bool blocked;		/* the socket has not taken all of that */
	struct frames frames[2]; /* from the server, and from the client */
	__u8 head[HEAD_START_BYTES + HEAD_BYTES] __attribute__((aligned(8)));
};

/* What every request touches comes first, in few cache lines. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the order is by use */
struct connection {
	struct connection_summary summary;
	__u8 direction;
	bool is_unix;
	bool used; /* the target has read or written it */
	bool more_to_write, client_left;
	bool skipped_reply;    /* since the last reply, a message has gone without one */
	bool began_with_reply; /* its first event was a write, which a request may have caused */
	struct handshake handshake;
	__u32 round_trips, detect_at;
	__u32 reads;	 /* as in its stamps, whose cache line is mostly another CPU's */
	__u32 write_seq; /* when the open request was read */
	__u32 writer_work_seq;
	bool has_overtaken;
	__u8 routine, least_routine_read;
	__u64 writer;
	__u64 inode; /* of a Unix socket: no tracepoint tells when its address is reused */
	struct request request;

	__u32 slot; /* 1 more than its index in `slots`; 0 if it has none */
	__u32 detected_at;
	__u32 writes;		      /* to an upstream */
	__u32 copied_seq;	      /* as the hook for splice last saw it */
	__u32 part_jiffy;	      /* the last read of a request that comes in parts */
	__u64 caller, caller_process; /* of an open upstream round trip */
	__u64 peer;		      /* of an outbound one, as a key of `objects` */
	__u64 called_ns;	      /* tells its round trip among the process's */
	struct request_start overtaken;
	struct connection_trace trace __own_cache_line;
};

DECLARE_TABLE(connections, struct connection, 10, 131072);

/* Where the target accepts connections: only there are new ones stamped before their first read. */
HASH_MAP(struct port_key, struct port_state, 4096) ports __weak SEC(".maps");

extern struct socket_control socket_control;

static __always_inline __u64 inode_of(struct sock *sk)
{
	return BPF_CORE_READ(sk, sk_socket, file, f_inode, i_ino);
}

/* The entry at the socket's address, which may be left from an earlier Unix socket. */
static __always_inline struct connection *connection_at(struct sock *sk)
{
	return table_find(connections, address_of(sk));
}

static __always_inline bool is_stale(const struct connection *connection, struct sock *sk)
{
	return connection->inode && connection->inode != inode_of(sk);
}

static __always_inline struct connection *connection_of(struct sock *sk)
{
	struct connection *connection = connection_at(sk);

	return connection && !is_stale(connection, sk) ? connection : NULL;
}

static __always_inline bool is_unix(struct sock *sk)
{
	return BPF_CORE_READ(sk, __sk_common.skc_family) == AF_UNIX;
}

static __always_inline struct port_key port_of(struct sock *sk)
{
	struct port_key key = { (__u64)BPF_CORE_READ(sk, __sk_common.skc_net.net), 0 };

	if (is_unix(sk))
		key.port = PORT_UNIX | (__u32)((__u64)unix_address_of(sk) >> 3);
	else /* skc_num is cleared before a reset is traced */
		key.port = bpf_ntohs(BPF_CORE_READ((struct inet_sock *)sk, inet_sport));
	return key;
}

/* NULL unless the target accepts connections there. */
static __always_inline struct port_state *known_port(struct sock *sk)
{
	struct port_key key = port_of(sk);

	return bpf_map_lookup_elem(&ports, &key);
}

/* Spares the other servers of the machine a look-up for each packet. Unix sockets share one. */
static __always_inline bool *mark_of_port(__u32 port)
{
	return &socket_control.port_marks[port & PORT_UNIX ? 0 : port & (PORT_MARKS - 1)];
}

static __always_inline struct port_state *note_port(struct sock *sk, struct port_key key)
{
	struct port_state *port = entry_or_loss(&ports, &key, LOSS_CONNECTIONS);

	if (!*mark_of_port(key.port))
		*mark_of_port(key.port) = true;
	if (port && key.port & PORT_UNIX)
		read_unix_path(unix_address_of(sk), port->path);
	return port;
}

static __always_inline bool is_one_way_inbound(const struct connection *connection)
{
	return connection->summary.noreply || connection->summary.one_way;
}

/*
 * An accepted socket is a copy of its listener, backlog included. After listen(fd, 0) the bytes
 * tell: only the side that connected has its SYN among those acknowledged.
 */
static __always_inline bool tcp_was_accepted(struct sock *sk)
{
	struct tcp_sock *tcp = (void *)sk;

	if (BPF_CORE_READ(sk, sk_max_ack_backlog))
		return true;

	__u64 sent = BPF_CORE_READ(tcp, bytes_sent) - BPF_CORE_READ(tcp, bytes_retrans);

	return BPF_CORE_READ(tcp, snd_una) == BPF_CORE_READ(tcp, snd_nxt) &&
	       BPF_CORE_READ(tcp, bytes_received) && BPF_CORE_READ(tcp, bytes_acked) == sent;
}

/* An accepted Unix socket shares its listener's address. */
static __always_inline enum direction unix_direction(struct unix_sock *local)
{
	struct unix_sock *peer = (void *)BPF_CORE_READ(local, peer);

	if (BPF_CORE_READ(local, addr, refcnt.refs.counter) > 1)
		return DIRECTION_INBOUND;
	return BPF_CORE_READ(peer, addr) ? DIRECTION_OUTBOUND : DIRECTION_PAIR;
}

static __always_inline enum direction direction_of(struct sock *sk)
{
	__u16 type = BPF_CORE_READ(sk, sk_type);

	if (is_unix(sk))
		return type == SOCK_STREAM || type == SOCK_SEQPACKET ? unix_direction((void *)sk)
								     : DIRECTION_PAIR;
	if (type != SOCK_STREAM || BPF_CORE_READ(sk, sk_protocol) != IPPROTO_TCP)
		return DIRECTION_NONE;
	return tcp_was_accepted(sk) ? DIRECTION_INBOUND : DIRECTION_OUTBOUND;
}

/* No tracepoint tells when a Unix socket is closed. */
int forget_closed_unix_sockets(void);

/* Round trips to upstreams. `sk` is an address: global functions take no kernel types. */
int upstream_write(struct connection *connection, struct thread *thread, __u64 sk);
__u64 awaited_peer(struct thread *thread);
/* `thread` is NULL when the connection closes. */
int upstream_done(struct connection *connection, struct thread *thread);
