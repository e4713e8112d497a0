/* The probes for a pair of markers. */
#pragma once

#include "collect/probes/marker_search.h"

/* Appends probes with pause_cookie cookies, for a file in which a search found `spec`. */
void pause_probes_plan(const struct marker_spec *spec, const struct elf_file *file,
		       uprobe_vec *probes);
