/* The keeper's own side. keeper.h says what it is for. */
#pragma once

#include <sys/socket.h>

#include "collect/kernel/skeleton.h"
#include "collect/probes/lease.h"

/* Each comes with at most one descriptor. */
enum keeper_message {
	KEEPER_ATTACH,		/* the lease's request, which is answered with 0 or -errno */
	KEEPER_LEASE_SHORTENED, /* its timers are set for a later end */
};

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* For a child just forked, with every signal blocked. It exits when the socket closes. */
void keeper_process_run(struct perfbpf_bpf *bpf, struct lease *lease, int socket)
	__attribute__((noreturn));
