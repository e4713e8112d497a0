/* Questions about what a launched command ran. */
#pragma once

#include "profile/profile.h"

/* NULL for NO_JOB_PROCESS, and for an index that a damaged file has. */
const struct job_process *job_process_at(const struct batch_job *job, int64_t index);
/* The end of the window, for one that outlived it. */
double job_process_end_s(const struct profile *profile, const struct job_process *process);
/* Its command, and what sets it apart from a plain run of that. The caller frees it. */
char *job_process_label(const struct job_process *process, size_t columns);
/* It ran several processes, and is more than a pool of workers that stay. */
bool job_has_steps(const struct batch_job *job);
/* Such a job, that serves no requests: its length is what matters. */
bool job_is_batch(const struct profile *profile);
/*
 * The process that computed beside the chain for most of the time that the chain waited for someone
 * unknown, as a client waits for a daemon that it started. NULL if there is none.
 */
const struct job_process *job_likely_worker(const struct batch_job *job);
/* Fills `top` with up to `most` processes that have most of the chain. Returns how many. */
size_t job_longest_steps(const struct batch_job *job, const struct job_process **top, size_t most);
