#include "collect/signals/job/tree.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "bpf/task/types.h"
#include "profile/command.h"
#include "profile/stacks.h"
#include "util/prefix.h"
#include "util/secrets.h"
#include "util/units.h"

#define COMMAND_COLUMNS 240
#define PROGRAM_COLUMNS 64
#define REAL_WORK_S 0.02 /* less than this before an exec only prepares for it */
#define CURVE_POINTS 256
#define LAST_THREADS_S 0.1 /* a process's other threads can report this long after its end */

static struct run *find(const struct tree *tree, __u64 process_id)
{
	struct run *run;

	HASH_FIND(hh, tree->by_id, &process_id, sizeof(process_id), run);
	return run;
}

static struct run *add_run(struct tree *tree, __u64 process_id, struct run *parent, double at_s)
{
	struct run *run = xcalloc(1, sizeof(*run)), *earlier;

	run->id = process_id;
	run->parent = parent;
	run->row.pid = PID_OF(process_id);
	run->row.start_s = run->until_s = at_s;
	HASH_REPLACE(hh, tree->by_id, id, sizeof(run->id), run, earlier);
	if (earlier)
		earlier->was_replaced = true;
	return *vec_push(&tree->runs) = run;
}

void tree_plant(struct tree *tree, __u64 process_id)
{
	add_run(tree, process_id, NULL, 0);
	tree->count++;
}

void run_note_cpu(struct run *run, double at_s, double clock_s)
{
	if (run->curve.len == CURVE_POINTS) {
		run->curve.len /= 2;
		for (size_t i = 0; i < run->curve.len; i++)
			run->curve.items[i] = run->curve.items[2 * i + 1];
	}
	/* Evenly over its life so far, or the thinning would erase its youth. */
	if (!run->curve.len || at_s - run->curve.items[run->curve.len - 1].at_s >=
				       (at_s - run->row.start_s) / CURVE_POINTS)
		*vec_push(&run->curve) = (struct cpu_point){ at_s, clock_s - run->earlier_cpu_s };
}

/* Its waits for a CPU are taken to have come when it computed. */
static void book(struct tree *tree, struct run *run)
{
	struct job_process *row = &run->row;
	struct program_usage *program = usage_count(&tree->usage, run->program ?: "");
	struct cpu_point last = { row->start_s, 0 };

	row->cpu_s = fmax(row->cpu_s, 0);
	row->runnable_s = fmax(row->runnable_s, 0);
	vec_keep(point, &run->curve, point->at_s > row->start_s && point->at_s < run->until_s);
	*vec_push(&run->curve) = (struct cpu_point){ run->until_s, row->cpu_s };
	vec_for_each(point, &run->curve) {
		double cpu_s = fmax(fmin(point->cpu_s, row->cpu_s) - last.cpu_s, 0);

		usage_add(&tree->usage, program, last.at_s, point->at_s, cpu_s,
			  cpu_s > 0 ? row->runnable_s * cpu_s / row->cpu_s : 0);
		last = (struct cpu_point){ point->at_s, last.cpu_s + cpu_s };
	}
	vec_free(&run->curve);
}

static void free_run(struct run *run)
{
	vec_free(&run->curve);
	free(run->program);
	free(run->command);
	free(run);
}

static double life_s(const struct run *run)
{
	return run->row.end_s - run->row.start_s;
}

typedef struct run *run_ref;

COMPARISON(briefest_first, run_ref, ASCENDING(life_s(*a), life_s(*b)))

static void drop(struct tree *tree, struct run *run)
{
	struct job_process *heir = &run->parent->row;

	book(tree, run);
	heir->brief_count += run->row.brief_count + !run->row.replaces;
	heir->brief_cpu_s += run->row.brief_cpu_s + run->row.cpu_s;
	heir->brief_runnable_s += run->row.brief_runnable_s + run->row.runnable_s;
	if (!run->was_replaced)
		HASH_DEL(tree->by_id, run); /* NOLINT(clang-analyzer-core.NullDereference) */
	free_run(run);
}

static bool keep_or_drop(struct tree *tree, struct run *run)
{
	if (!run->is_dropped || !run->parent)
		return true;
	drop(tree, run);
	return false;
}

static void prune(struct tree *tree, double now_s)
{
	AUTO_VEC VEC(run_ref) ended = { 0 };
	size_t excess = tree->runs.len - TREE_LIMIT * 3 / 4;

	vec_for_each(run, &tree->runs)
		if ((*run)->parent && (*run)->exited && (*run)->row.end_s < now_s - LAST_THREADS_S)
			*vec_push(&ended) = *run;
	vec_sort(&ended, briefest_first);
	for (size_t i = 0; i < MIN(excess, ended.len); i++)
		ended.items[i]->is_dropped = true;
	vec_for_each(run, &tree->runs)
		if ((*run)->parent && (*run)->parent->is_dropped)
			(*run)->parent = (*run)->parent->parent;
	vec_keep(run, &tree->runs, keep_or_drop(tree, *run));
	tree->next_pruning = tree->runs.len + TREE_LIMIT / 4;
}

static void take_fork(struct tree *tree, const struct job_event *event, double at_s)
{
	if (tree->runs.len >= MAX(tree->next_pruning, TREE_LIMIT))
		prune(tree, at_s);

	struct run *parent = find(tree, event->other_id);

	if (!parent)
		return;

	struct run *run = add_run(tree, event->process_id, parent, at_s);

	tree->count++;
	run->row.forked = true;
	run->program = xstrdup(parent->program ?: "");
	run->command = xstrdup(parent->command ?: "");
}

static void add_times(struct job_process *row, const struct job_times *times, double sign)
{
	row->cpu_s += sign * (double)times->cpu_ns / NS_PER_S;
	row->runnable_s += sign * (double)times->runnable_ns / NS_PER_S;
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		row->waits_s[reason] += sign * (double)times->wait_ns[reason] / NS_PER_S;
}

/* What a shell did before its last command's exec is not that command's doing. */
static struct run *run_after_exec(struct tree *tree, struct run *run, const struct job_times *times,
				  double at_s)
{
	struct job_process so_far = run->row;

	add_times(&so_far, times, 1);
	if (!run->command || at_s - so_far.start_s - so_far.runnable_s < REAL_WORK_S)
		return run;

	struct run *next = add_run(tree, run->id, run, at_s);

	run->row = so_far;
	run->until_s = at_s;
	next->row.replaces = true;
	next->earlier_cpu_s = run->earlier_cpu_s + so_far.cpu_s;
	add_times(&next->row, times, -1); /* the thread's end will count them again */
	return next;
}

static void set_text(char **text, const char *arguments, size_t size, bool is_cut, size_t columns)
{
	AUTO_FREE char *safe = without_secrets(arguments, size, is_cut);

	free(*text);
	*text = command_shorten(safe, columns);
}

static void take_exec(struct tree *tree, struct run *run, const struct job_exec *exec, size_t size,
		      double at_s)
{
	AUTO_FREE char *path = must(strndup(exec->path, sizeof(exec->path)));
	size_t length = size - offsetof(struct job_exec, arguments);
	AUTO_FREE char *first = must(strndup(exec->arguments, length));
	/* Such a path, as in BusyBox's /proc/self/exe, does not name the program. */
	bool is_link = after_prefix(path, "/proc/") || after_prefix(path, "/dev/fd/");
	const char *name = path_tail(is_link && *first && !strchr(first, ' ') ? first : path);

	run = run_after_exec(tree, run, &exec->event.times, at_s);
	run->row.forked = false;
	set_text(&run->program, name, strlen(name), false, PROGRAM_COLUMNS);
	set_text(&run->command, exec->arguments, length, exec->is_cut, COMMAND_COLUMNS);
}

static void take_thread_end(struct run *run, const struct job_event *event, double at_s)
{
	add_times(&run->row, &event->times, 1);
	run->until_s = fmax(run->until_s, at_s);
	if (event->other_id && event->times.wait_ns[WAIT_PIPE] > run->pipe_ns) {
		run->pipe_ns = event->times.wait_ns[WAIT_PIPE];
		run->pipe_peer = event->other_id;
	}
	if (!event->process_exited && !run->exited)
		return;
	for (struct run *each = run; each && each->id == run->id; each = each->parent) {
		each->exited = true;
		each->row.parent_busy = event->parent_busy;
		each->row.end_s = run->until_s;
	}
}

void tree_take(struct tree *tree, const struct job_event *event, size_t size)
{
	double at_s = (double)(MAX(event->at_ns, tree->start_ns) - tree->start_ns) / NS_PER_S;
	struct run *run = find(tree, event->process_id);

	if (event->kind == JOB_FORK && !run)
		take_fork(tree, event, at_s);
	else if (event->kind == JOB_EXEC && run && size >= offsetof(struct job_exec, arguments))
		take_exec(tree, run, (const struct job_exec *)event, size, at_s);
	else if (event->kind == JOB_THREAD_END && run)
		take_thread_end(run, event, at_s);
}

static const struct run *first_of_process(const struct run *run)
{
	while (run->parent && run->parent->id == run->id)
		run = run->parent;
	return run;
}

static void report_run(const struct tree *tree, const struct run *run, struct profile *profile)
{
	struct job_process *row = vec_push(&profile->job.processes);
	const struct run *peer = find(tree, run->pipe_peer);

	*row = run->row;
	row->parent = run->parent ? run->parent->index : NO_JOB_PROCESS;
	row->replaces = first_of_process(run) != run;
	row->pipe_peer = peer ? first_of_process(peer)->index : NO_JOB_PROCESS;
	row->program = profile_text(profile, run->program);
	row->command = profile_text(profile, run->command);
	row->end_s = run->exited ? fmin(row->end_s, profile->window.seconds) : NAN;
	row->start_s = fmin(row->start_s, profile->window.seconds);
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		row->waits_s[reason] = fmax(row->waits_s[reason], 0);
}

void tree_report(struct tree *tree, struct profile *profile)
{
	struct batch_job *job = &profile->job;

	vec_for_each(run, &tree->runs) {
		(*run)->index = run - tree->runs.items;
		book(tree, *run);
	}
	vec_for_each(run, &tree->runs)
		report_run(tree, *run, profile);
	job->seen = job->processes.len;
	job->count = tree->count;
	if (!job->seen)
		return;
	job->seconds = fmin(job->processes.items->end_s, profile->window.seconds);
	usage_report(&tree->usage, profile);
}

bool tree_describe(const struct tree *tree, __u64 process_id, const struct batch_job *job,
		   struct process *process)
{
	const struct run *run = find(tree, process_id);

	if (!run)
		return false;
	process->command = job->processes.items[run->index].command;
	process->start_s = job->processes.items[first_of_process(run)->index].start_s;
	process->end_s = job->processes.items[run->index].end_s;
	return true;
}

void tree_free(struct tree *tree)
{
	HASH_CLEAR(hh, tree->by_id);
	vec_for_each(run, &tree->runs)
		free_run(*run);
	vec_free(&tree->runs);
	usage_free(&tree->usage);
}
