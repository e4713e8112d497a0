/* Each adds its section to a diff. */
#pragma once

#include "analyze/compare/diff_table.h"

/* diff_times.c; these come first, as they measure the noise that others inherit. */
void diff_headline(struct comparison *comparison);
void diff_states(struct comparison *comparison);
/* diff_endpoints.c; it adds none unless both sides have several endpoints. */
void diff_endpoints(struct comparison *comparison);
/* A sentence on whether endpoints have got dearer, or only the mix has changed; or "". */
const char *say_endpoint_changes(const struct comparison *comparison);
bool is_only_the_mix(const struct diff *diff);
/* diff_code.c */
void diff_functions(struct comparison *comparison);
void diff_waits(struct comparison *comparison);
void diff_heap(struct comparison *comparison);
/* diff_counts.c */
void diff_syscalls(struct comparison *comparison);
void diff_counters(struct comparison *comparison);
