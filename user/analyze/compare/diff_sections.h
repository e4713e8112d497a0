/* Each adds its section to a diff. */
#pragma once

#include "analyze/compare/diff_table.h"

/* diff_times.c; these come first, as they measure the noise that others inherit. */
void diff_headline(struct comparison *comparison);
void diff_states(struct comparison *comparison);
/* diff_code.c */
void diff_functions(struct comparison *comparison);
void diff_waits(struct comparison *comparison);
void diff_heap(struct comparison *comparison);
/* diff_counts.c */
void diff_syscalls(struct comparison *comparison);
void diff_counters(struct comparison *comparison);
