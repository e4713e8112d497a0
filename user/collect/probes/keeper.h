/*
 * A keeper is a child process that holds costly links for perfbpf, on a lease. A link lasts as long
 * as its descriptor, and a perfbpf that is stopped or frozen can close nothing. So the keeper
 * closes them when the lease runs out, and a kernel timer kills a keeper that cannot run either. It
 * closes uprobes also the moment that a tracer comes.
 */
#pragma once

#include <pthread.h>

#include "collect/kernel/skeleton.h"
#include "collect/probes/lease.h"

struct keeper {
	struct perfbpf_bpf *bpf;
	struct lease *lease;
	pid_t pid; /* 0 until it is needed */
	int socket;
	bool leased, renewing;
	pthread_t renewer;
};

/* How a lease ended that perfbpf did not release. */
struct lease_loss {
	uint64_t at_ns; /* 0 if none was lost */
	bool to_tracer;
};

/* False while it has a lease, or is still closing the links of the last one. */
bool keeper_is_free(struct keeper *keeper);
/* Each begins a lease, for which the keeper must be free, and returns 0 or -errno. */
int keeper_lease(struct keeper *keeper, struct perfbpf_bpf *bpf, uint64_t term_ns);
int keeper_lease_standing(struct keeper *keeper, struct perfbpf_bpf *bpf);
/* Lets the lease run for `term_ns` from now. False if it is lost. */
bool keeper_renew(struct keeper *keeper, uint64_t term_ns);

/* Each returns 0 or -errno. The second of two programs may be NULL. */
int keeper_attach_uprobes(struct keeper *keeper, const struct bpf_program *program, int file_fd,
			  const uprobe_vec *probes, pid_t pid);
int keeper_attach_tracepoints(struct keeper *keeper, const struct bpf_program *first,
			      const struct bpf_program *second);

/* Readable when a tracer comes, or -1 if that would not end the lease. */
int keeper_alarms_fd(const struct keeper *keeper);
/* For whoever has taken an alarm, which the keeper may then not see. */
void keeper_yield_to_tracer(struct keeper *keeper);
struct lease_loss keeper_loss(struct keeper *keeper);
/* Ends the lease, if there is one, and does not wait for the links to close. */
void keeper_release(struct keeper *keeper);
/* Returns once every link is closed. */
void keeper_close(struct keeper *keeper);
