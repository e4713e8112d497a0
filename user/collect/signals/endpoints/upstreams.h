/* The calls that each endpoint makes, and the lines that make them. */
#pragma once

#include "collect/signals/endpoints/ledger.h"
#include "collect/window/signal.h"

/* The stacks that were taken at calls. */
struct call_stacks {
	struct key_table marks;
	VEC(uint32_t) nodes; /* of the stack store, by index in `marks` */
};

void call_stacks_init(struct call_stacks *stacks);
void call_stacks_add(struct call_stacks *stacks, struct stack_store *store,
		     const struct stack_record *record);
void call_stacks_free(struct call_stacks *stacks);

/* `rows` has the endpoint of each of the ledger's accounts. */
void upstreams_report(const struct ledger *ledger, const int64_t *rows,
		      const struct call_stacks *stacks, const struct perfbpf_bpf *bpf,
		      const struct reading *reading);
