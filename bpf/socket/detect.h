/* A bounded look at a sample of what clients send, to tell its protocol. */
#pragma once

#include "bpf/protocol/table.h"
#include "bpf/socket/connection.h"

static __always_inline __u16 protocol_of(const struct connection *connection)
{
	return connection->request.key.protocol;
}

/* Its frames are followed, and user space counts its streams. */
static __always_inline bool by_streams(const struct connection *connection)
{
	return connection->request.key.by_streams;
}

static __always_inline bool detection_is_due(const struct connection *connection)
{
	return (__s32)(connection->round_trips - connection->detect_at) >= 0 &&
	       !by_streams(connection);
}

/* Looks at what the current syscall has just read from a client, or written as one. */
int protocol_detect(struct connection *connection, long bytes);

/* Looks whether plaintext from a client is HTTP/2. */
int detect_streams(struct connection *connection, __u64 address, long bytes);
