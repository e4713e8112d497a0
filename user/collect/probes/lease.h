/* What perfbpf and a keeper share in memory: the lease on the links that the keeper holds. */
#pragma once

#include <errno.h>
#include <stdatomic.h>

#include "collect/probes/uprobes.h"
#include "util/units.h"

/* The term of a lease that is renewed for as long as perfbpf is not suspended. */
#define KEEPER_STANDING_NS (800 * NS_PER_MS)
/* The result of attaching to a traced target, or after the lease has ended. */
#define KEEPER_DECLINED (-ECANCELED)
#define LEASE_MOST_UPROBES 4096
#define LEASE_MOST_TRACEPOINTS 2

/* For uprobes, the file's descriptor comes with the message that announces it. */
struct link_request {
	const struct bpf_program *tracepoints[LEASE_MOST_TRACEPOINTS]; /* attached in this order */
	const struct bpf_program *uprobe_program;
	pid_t pid;
	size_t uprobe_count;
	struct uprobe uprobes[LEASE_MOST_UPROBES];
};

struct lease {
	_Atomic uint32_t active;   /* a futex, on which every holder of links waits */
	_Atomic uint32_t holders;  /* threads that have links, or are still closing them */
	_Atomic uint64_t until_ns; /* perfbpf moves it on for as long as it runs */
	_Atomic uint64_t ended_ns;
	_Atomic bool has_uprobes, ended_by_tracer;
	struct link_request request;
};

/* Has every holder close its links. The first to call it sets `ended_ns`. */
void lease_end(struct lease *lease, uint64_t at_ns);
/* Either side ends it if its time is up: the other may be dead, or about to see that too. */
bool lease_is_running(struct lease *lease, uint64_t now_ns);
/* Ends it if it is running and has uprobes. */
void lease_yield_to_tracer(struct lease *lease);
/* Returns false once the lease has ended, and true if `ns` have passed first. */
bool lease_wait(struct lease *lease, uint64_t ns);
