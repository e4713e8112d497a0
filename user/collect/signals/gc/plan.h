/* The runtimes whose collectors have markers, and the probes for a pair of markers. */
#pragma once

#include "collect/probes/marker_search.h"

struct pause_runtime {
	struct marker_spec spec;
	bool start_gives_generation;
	const char *naming_marker; /* its first argument names what the thread does next */
};

#define PAUSE_RUNTIMES 2

extern const struct pause_runtime pause_runtimes[PAUSE_RUNTIMES];

/* Appends probes with pause_cookie cookies, for a file in which a search found `spec`. */
void pause_probes_plan(const struct marker_spec *spec, const struct elf_file *file,
		       uprobe_vec *probes);
