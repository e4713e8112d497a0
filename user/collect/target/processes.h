#pragma once

#include "collect/target/thread_table.h"

/*
 * Fills the processes, their threads, CPU, time and cores, and the evidence on CPU time.
 * profile->window and profile->requests.seen must be filled already.
 */
void processes_report(const struct thread_table *threads, struct profile *profile);
