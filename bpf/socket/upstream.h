#pragma once

#include "bpf/socket/connection.h"

/* `sk` is an address: global functions take no kernel types. */
int upstream_write(struct connection *connection, struct thread *thread, __u64 sk);
__u64 awaited_peer(struct thread *thread);
/* `thread` is NULL when the connection closes. */
int upstream_done(struct connection *connection, struct thread *thread);
