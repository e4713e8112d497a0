/*
 * Whether a debugger is attached to the target. Uprobes and its breakpoints must never meet: it
 * would save a probe's trap as the original instruction, and write that back when it detaches.
 */
#pragma once

#include "collect/kernel/skeleton.h"
#include "util/error.h"

struct tracers {
	struct perfbpf_bpf *bpf;
	struct ring_buffer *alarms;
	__u64 alarms_taken;
};

int tracers_open(struct tracers *tracers, struct perfbpf_bpf *bpf, struct error *err);
/* Whether one is attached now. It takes no alarm. */
bool tracers_attached(const struct perfbpf_bpf *bpf);
/* Whether one is attached, or has come and gone since the last call. */
bool tracers_present(struct tracers *tracers);
void tracers_close(struct tracers *tracers);
