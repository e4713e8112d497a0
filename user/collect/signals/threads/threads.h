#pragma once

#include "collect/target/thread_table.h"

/*
 * Fills the processes, their threads, CPU, time and cores, and the evidence on CPU time.
 * profile->window and profile->requests.seen must be filled already.
 */
void processes_report(const struct thread_table *threads, struct profile *profile);
/* Lets the runtime that serves the requests correct their phases. Needs the whole profile. */
void processes_correct_requests(const struct thread_table *threads, struct profile *profile);
