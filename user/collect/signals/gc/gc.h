/* Collector pauses, between a pair of USDT markers. */
#pragma once

#include "collect/collect.h"
#include "collect/signals/requests/markers.h"

struct pauses;
struct spaces;

/* Parses options->pauses. */
struct pauses *pauses_open(const struct collect_options *options, struct error *err);
/* Whether the user named the markers. */
bool pauses_are_named(const struct pauses *pauses);
/* Before loading. */
void pauses_configure(struct pauses *pauses, struct perfbpf_bpf *bpf);
/* Fails only for markers that the user named. */
int pauses_attach(struct pauses *pauses, struct perfbpf_bpf *bpf, const struct marker_scope *scope,
		  const struct spaces *spaces, struct error *err);
/* Called about 20 times a second. */
void pauses_step(struct pauses *pauses, bool traced);
/* At the window's end. */
void pauses_stop(struct pauses *pauses, uint64_t now_ns);
/* After the window, when the slowest requests are reported already. */
void pauses_report(struct pauses *pauses, struct perfbpf_bpf *bpf, struct profile *profile);
void pauses_close(struct pauses *pauses);
