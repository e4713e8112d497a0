/* Checks what this kernel offers, and loads the BPF programs that fit it. */
#pragma once

#include "collect/kernel/skeleton.h"
#include "util/error.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* What this kernel has, going by the names of its types. */
struct kernel_features {
	int failure; /* an errno if the kernel's BTF cannot be read */
	/* The youngest thing that perfbpf needs: maps that allocate safely inside the scheduler. */
	bool allocator;
	bool socket_tracepoints; /* sock_recv_length, sock_send_length and sk_data_ready */
};

struct kernel_features kernel_features_read(void);
/* Fails when perfbpf cannot work here: no privilege, no BTF, or a kernel that is too old. */
int kernel_features_probe(struct kernel_features *features, struct error *err);
/* Loads a program that does nothing, and returns its descriptor or -errno. */
int programs_load_empty(enum bpf_prog_type type, enum bpf_attach_type attach_type);
/* Whether PERFBPF_WITHOUT names the feature, which forces the path of kernels that lack it. */
bool feature_is_disabled(const char *name);

/* Opens the programs with the settings that every profile shares. */
struct perfbpf_bpf *programs_open(bool verbose, struct error *err);
void programs_enable_sockets(struct perfbpf_bpf *bpf, const struct kernel_features *features);
int programs_load(struct perfbpf_bpf *bpf, struct error *err);
/* Those that run throughout the window. */
int programs_attach(struct perfbpf_bpf *bpf, struct error *err);
/* For a hook that comes and goes. Each does nothing if it is so already. False if that fails. */
bool hook_attach(struct bpf_link **link, const struct bpf_program *program);
void hook_detach(struct bpf_link **link);
/* The reader of a ring buffer that a profile cannot do without. */
struct ring_buffer *ring_open(const struct bpf_map *map, ring_buffer_sample_fn on_record,
			      void *context, struct error *err);

/* Sums the per-CPU counters. */
struct cpu_counts programs_read_counts(const struct perfbpf_bpf *bpf);
/* Events that the kernel skipped because the same program was already running on that CPU. */
__u64 programs_missed_events(const struct perfbpf_bpf *bpf);
/* Gives a ring that all CPUs write to `bytes` for each `cpus` of the machine, up to a limit. */
void ring_size_for_machine(const struct perfbpf_bpf *bpf, struct bpf_map *ring, __u32 bytes,
			   __u32 cpus);
