/* What took a launched command's time. Each step needs those above it, and a job that was seen. */
#pragma once

#include "profile/job.h"

/* Fills job.chain, job.chain_split_s, and each process's and program's part of them. */
void derive_job_chain(struct profile *profile);
void derive_job_phases(struct profile *profile);
/* Fills job.cores_text. */
void derive_job_cores(struct profile *profile);
