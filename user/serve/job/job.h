/* Another run of perfbpf, as a child that dies with this process and has none of its files. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "util/error.h"
#include "util/vec.h"

#define JOB_NO_INPUT (-1)
/* What a child may take to start or to finish, before it is held to be stuck. */
#define JOB_PATIENCE_S 60

#define arguments_add(arguments, ...) (*vec_push(arguments) = xasprintf(__VA_ARGS__))

/* All zeroes is no job. */
struct job {
	bool open, running;
	pid_t pid;
	int status;	      /* of waitpid() */
	int output, messages; /* its stdout and stderr: files in memory */
	int lifeline;
	double deadline_s; /* by job_clock_s(); it is killed then */
	bool overdue;
};

double job_clock_s(void);
/* `input` is a file, which the child reads from its start. `seconds` is what the work takes. */
int job_start(struct job *job, const string_list *arguments, int input, double seconds,
	      struct error *err);
/* Never waits. */
bool job_has_ended(struct job *job);
bool job_window_is_open(const struct job *job);
/* Has a profile end early, and be written. Only once its window is open. */
void job_end_window(struct job *job);
/* job_has_ended() will soon be true. */
void job_kill(const struct job *job);
/* Of one that has ended. Fills `remark` with the last thing it said, or why it failed. */
bool job_succeeded(const struct job *job, struct error *remark);
/* Kills and awaits one that still runs. */
void job_close(struct job *job);
