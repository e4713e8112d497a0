/* Sets how much of each service's time is traced, so that tracing keeps to its share of the CPU. */
#pragma once

#include "bpf/trace/types.h"
#include "collect/window/pacer.h"

struct gate_account {
	struct allowance allowance;
	uint64_t since_ns, cpu_ns; /* the start of the sums below, and the gate's CPU time then */
	double full_cost_ns;	   /* of tracing all the time */
	double drawn_cost_ns;	   /* of the bytes of early draws, if all were drawn */
	double answers[TIERS];
	double response_ns, responses; /* of those that were drawn outside bursts */
};

struct gates {
	struct trace_gate *kernel; /* TRACE_GATES of them; NULL if everything is traced */
	uint32_t jiffy_ns;
	unsigned int halvings;
	struct gate_account accounts[TRACE_GATES];
};

void gates_charge(struct gates *gates, const struct trace_event *event);
/* The service has last read several requests at once at `batched_ns`. */
void gates_note_pipelines(struct gates *gates, const struct trace_event *event,
			  uint64_t batched_ns);
void gates_adjust(struct gates *gates, uint64_t now_ns);
