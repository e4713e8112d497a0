/* The life of work: it is held, added to, tied to a request, and at last entered in the ledger. */
#pragma once

#include "bpf/trace/types.h"
#include "collect/signals/endpoints/ledger.h"

/* Each returns it held once. */
struct work *work_create(struct title_book *service, const struct trace_event *event);
struct span *span_create(struct title_book *service, const struct trace_event *event);

/* What stands for it now. These three take NULL too. */
struct work *work_root(struct work *work);
struct work *work_hold(struct work *work);
void work_release(struct ledger *ledger, struct work *work);

/* Holds `work` in `place`, and lets go of what was there. */
void work_assign(struct ledger *ledger, struct work **place, struct work *work);

void work_add_calls(struct work *work, const struct call_sum *sum);

/* `work` proves to be for that round trip, as far as it came after the read. */
void work_merge(struct work *work, struct span *span);

void span_set_open(struct span *span, bool is_open);

/* NULL unless the service has exactly one round trip open. */
struct span *span_alone(const struct title_book *service);

/* That much of its CPU time, and its stacks since then, have proved to be another's. */
void work_move_end(struct work *from, struct work *to, uint64_t since_ns, uint64_t cpu_ns);
