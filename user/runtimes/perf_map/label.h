/* What runtimes call their code in a perf map. */
#pragma once

#include "binary/symbolize/address_names.h"

/* Sets the function, and the file and line if the label has them. An unknown form is kept whole. */
void jit_map_label_parse(const char *label, struct address_name *name);
