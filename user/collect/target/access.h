/* What /proc withholds from a perfbpf that is not root, and the notes that say so. */
#pragma once

#include "collect/target/thread_table.h"

#define NO_MAPPINGS "reading another user's mappings needs CAP_SYS_PTRACE"

/* Processes of the target, as the window opened. */
struct access_denials {
	int64_t mappings; /* whose code cannot be found at all */
	int64_t roots;	  /* whose files can be opened only by perfbpf's own paths */
};

bool access_to_kernel_symbols(void);
struct access_denials access_check(const struct thread_table *threads);
/* After the signals have reported. */
void access_report(const struct access_denials *denials, struct profile *profile);
