/* Checks what this kernel offers, and loads the BPF programs that fit it. */
#pragma once

#include "collect/kernel/skeleton.h"
#include "collect/kernel/types.h"
#include "util/error.h"

struct kernel_features {
	bool socket_tracepoints; /* sock_recv_length, sock_send_length and sk_data_ready */
};

/* Fails when perfbpf cannot work here: no privilege, no BTF, or a kernel that is too old. */
int kernel_features_probe(struct kernel_features *features, struct error *err);
/* Loads a program that does nothing, and returns 0 or -errno. */
int programs_try_empty(void);
/* Whether PERFBPF_WITHOUT names the feature, which forces the path of kernels that lack it. */
bool feature_is_disabled(const char *name);

/* Opens the programs with the settings that every profile shares. */
struct perfbpf_bpf *programs_open(bool verbose, struct error *err);
void programs_enable_sockets(struct perfbpf_bpf *bpf, const struct kernel_features *features);
/* Loads them, and attaches those that run throughout the window. */
int programs_load(struct perfbpf_bpf *bpf, struct error *err);
/* For a hook that comes and goes. Each does nothing if it is so already. False if that fails. */
bool hook_attach(struct bpf_link **link, const struct bpf_program *program);
void hook_detach(struct bpf_link **link);

/* Sums the per-CPU counters. */
struct cpu_counts programs_read_counts(const struct perfbpf_bpf *bpf);
/* Events that the kernel skipped because the same program was already running on that CPU. */
__u64 programs_missed_events(const struct perfbpf_bpf *bpf);
