/*
 * Probes the known runtimes among the target's processes, each process by itself: a probe on the
 * file would also trap every stranger that runs it.
 */
#pragma once

#include "collect/signals/gc/plan.h"
#include "collect/window/window.h"

struct candidate {
	pid_t pid;
	bool probed;
	unsigned int looks;
	uint64_t delay_ns, next_look_ns;
};

struct probed_process {
	pid_t pid;
	const struct marker_spec *spec;
	const struct elf_file *file;
};

struct pause_search {
	const struct window *window;
	struct keeper keeper;
	VEC(struct marker_spec) specs;
	VEC(struct marker_search) searches; /* one for each spec */
	VEC(struct candidate) candidates;
	size_t turn;
	struct allowance allowance;
	VEC(struct probed_process) probed;
	int64_t passed_over; /* processes that have markers, and no probes */
	int refusal;	     /* the errno of the last failure to attach */
};

void pause_search_begin(struct pause_search *search, const struct window *window);
/* Looks for new children, and for runtimes that have been loaded since. */
void pause_search_step(struct pause_search *search);
/* After a lost lease, places the probes again. False if that has to wait. */
bool pause_search_resume(struct pause_search *search);
/* Detaches for good, in the background. `probed` remains. */
void pause_search_stop(struct pause_search *search);
void pause_search_free(struct pause_search *search);
