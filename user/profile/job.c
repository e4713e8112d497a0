#include "profile/job.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "profile/command.h"

const struct job_process *job_process_at(const struct batch_job *job, int64_t index)
{
	return index >= 0 && (uint64_t)index < job->processes.len ? &job->processes.items[index]
								  : NULL;
}

double job_process_end_s(const struct profile *profile, const struct job_process *process)
{
	return isnan(process->end_s) ? profile->window.seconds : process->end_s;
}

char *job_process_label(const struct job_process *process, size_t columns)
{
	const char *before = process->forked ? "fork of " : "";
	const char *after = process->brief_cpu_s > process->cpu_s ? " + brief children" : "";
	AUTO_FREE char *command = command_label(
		process->command, columns - MIN(strlen(before) + strlen(after), columns));

	return xasprintf("%s%s%s", before, *command ? command : "(unknown)", after);
}

bool job_has_steps(const struct batch_job *job)
{
	return job->seen && job->processes.len > 1 &&
	       vec_find(process, &job->processes, !isnan(process->end_s));
}

bool job_is_batch(const struct profile *profile)
{
	return job_has_steps(&profile->job) && !profile->requests.seen && !profile->backlog.seen &&
	       !profile->hang.seen;
}

const struct job_process *job_likely_worker(const struct batch_job *job)
{
	const double *split_s = job->chain_split_s;
	double waited_s = job->seconds - split_s[PHASE_RUNNING] - split_s[PHASE_RUNNABLE] -
			  split_s[WAIT_SLEEP] - split_s[WAIT_DISK];
	const struct job_process *worker = NULL;

	vec_for_each(process, &job->processes)
		if (!(process->chain_s > 0) && (!worker || process->cpu_s > worker->cpu_s))
			worker = process;
	return worker && waited_s > job->seconds / 2 &&
			       worker->cpu_s + worker->runnable_s > waited_s / 2
		       ? worker
		       : NULL;
}

typedef const struct job_process *process_ref;

COMPARISON(most_of_the_chain_first, process_ref,
	   DESCENDING((*a)->chain_s, (*b)->chain_s) ?: ASCENDING(*a, *b))

size_t job_longest_steps(const struct batch_job *job, const struct job_process **top, size_t most)
{
	AUTO_VEC VEC(process_ref) all = { 0 };

	vec_for_each(process, &job->processes)
		if (process->chain_s > 0)
			*vec_push(&all) = process;
	vec_sort(&all, most_of_the_chain_first);
	for (size_t i = 0; i < MIN(all.len, most); i++)
		top[i] = all.items[i];
	return MIN(all.len, most);
}
