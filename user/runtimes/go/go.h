#pragma once

#include "collect/target/thread_table.h"

/*
 * Goroutines that wait for a Go mutex leave no trace in the scheduler, so their time is first taken
 * for the running of the one that holds it. With cores to spare, a request that "runs" far longer
 * than the CPU time that it costs is waiting inside the runtime. Needs the whole profile.
 */
void runtime_queue_correct(const struct thread_table *threads, struct profile *profile);
