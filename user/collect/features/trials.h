/* One trial for each feature. Each finds `feature` marked as working, and says if it does not. */
#pragma once

#include <bpf/btf.h>

#include "collect/kernel/skeleton.h"
#include "profile/results/feature.h"

/* What earlier trials leave for later ones. */
struct trials {
	bool can_load;
	struct btf *btf;
	struct perfbpf_bpf *bpf; /* NULL unless it is loaded */
};

typedef void feature_trial(struct trials *trials, struct feature *feature);

feature_trial try_bpf, try_btf, try_task_storage, try_bpf_allocator, try_programs, try_sampling,
	try_perf_buffers, try_socket_tracepoints, try_uprobes, try_uprobe_multi, try_cgroups,
	try_throttling, try_kernel_symbols;

/* Fails the feature if PERFBPF_WITHOUT has `name`. */
bool feature_is_switched_off(struct feature *feature, const char *name);
void feature_fails(struct feature *feature, const char *fix, const char *why_format, ...)
	__attribute__((format(printf, 3, 4)));
