/* Where in one file the probes for a function or a pair of USDT markers go. */
#pragma once

#include "binary/elf/file.h"
#include "collect/probes/marker_spec.h"
#include "collect/probes/uprobes.h"

/*
 * Fills the empty `probes`, one to an instruction, with marker_role bits as cookies. It stays empty
 * if the file lacks what `spec` names. Fails if that is there, but cannot be probed safely.
 */
int marker_probes_plan(const struct marker_spec *spec, const struct elf_file *file,
		       uprobe_vec *probes, struct error *err);
