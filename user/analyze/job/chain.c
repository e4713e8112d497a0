/*
 * The chain of processes that set a job's length, found backwards from its end: a process that
 * ends, or starts a child, was waiting for the child that ended last before that.
 */
#include "analyze/job/job.h"

#include <math.h>

#define MOST_DEPTH 2048
#define BRIEF_S 0.02 /* a parent need not even fall asleep for such a child */
#define POLL_S 0.11  /* how late a parent can be that sleeps between looks at its child */
#define MOSTLY 0.5

struct node {
	size_t first_child, children_left; /* in walk.children, which the walk uses up */
	double waited_s, slept_s;	   /* that no child has explained yet */
	double others_s;		   /* of its life, that the chain gives to others */
	bool is_entered;
};

struct child {
	int64_t parent, index;
	double end_s, cpu_s;
};

struct walk {
	struct profile *profile;
	struct batch_job *job;
	struct node *nodes;
	VEC(struct child) children;
};

COMPARISON(by_parent_and_end, struct child,
	   ASCENDING(a->parent, b->parent) ?: ASCENDING(a->end_s, b->end_s)
						      ?: ASCENDING(a->cpu_s, b->cpu_s))

static double life_s(const struct walk *walk, const struct job_process *process)
{
	return job_process_end_s(walk->profile, process) - process->start_s;
}

static void prepare(struct walk *walk)
{
	vec_for_each(process, &walk->job->processes) {
		int64_t index = process - walk->job->processes.items;

		process->chain_s = 0;
		walk->nodes[index].waited_s =
			life_s(walk, process) - process->cpu_s - process->runnable_s;
		walk->nodes[index].slept_s = process->waits_s[WAIT_SLEEP];
		if (process->parent >= 0 && process->parent < index)
			*vec_push(&walk->children) =
				(struct child){ process->parent, index,
						job_process_end_s(walk->profile, process),
						process->cpu_s };
	}
	vec_sort(&walk->children, by_parent_and_end);
	for (size_t i = walk->children.len; i--;) {
		struct node *parent = &walk->nodes[walk->children.items[i].parent];

		parent->first_child = i;
		parent->children_left++;
	}
}

/* A child in the background holds up no parent that computes, or sleeps on long after it. */
static bool was_awaited(const struct walk *walk, const struct node *parent,
			const struct job_process *child, double until_s)
{
	double seconds = life_s(walk, child);
	bool is_prompt = until_s - job_process_end_s(walk->profile, child) < POLL_S;

	if (child->replaces || child->parent_busy)
		return child->replaces;
	return (seconds < BRIEF_S && is_prompt) ||
	       parent->waited_s - (is_prompt ? 0 : parent->slept_s) >= MOSTLY * seconds;
}

static int64_t last_child(struct walk *walk, int64_t index, double from_s, double to_s)
{
	struct node *node = &walk->nodes[index];

	while (node->children_left) {
		const struct child *child =
			&walk->children.items[node->first_child + --node->children_left];
		const struct job_process *process = &walk->job->processes.items[child->index];

		if (child->end_s <= from_s) {
			node->children_left++;
			break;
		}
		if ((child->end_s <= to_s || process->replaces) && process->start_s < to_s &&
		    !walk->nodes[child->index].is_entered && was_awaited(walk, node, process, to_s))
			return child->index;
	}
	return NO_JOB_PROCESS;
}

/* A stage can be a script, whose children each write in their turn. */
static int64_t stage_of(const struct walk *walk, int64_t index)
{
	for (int depth = 0; depth < MOST_DEPTH; depth++) {
		int64_t parent = walk->job->processes.items[index].parent;

		if (parent < 0 || parent >= index || walk->nodes[parent].is_entered)
			break;
		index = parent;
	}
	return index;
}

/* The stage of a pipeline that this one mostly waited for while both ran. */
static int64_t slower_stage(const struct walk *walk, int64_t index, double from_s, double to_s)
{
	const struct job_process *process = &walk->job->processes.items[index];
	const struct job_process *peer = job_process_at(walk->job, process->pipe_peer);

	if (!peer || walk->nodes[process->pipe_peer].is_entered)
		return NO_JOB_PROCESS;

	int64_t next = stage_of(walk, process->pipe_peer);
	const struct job_process *stage = &walk->job->processes.items[next];
	double both_s =
		fmin(job_process_end_s(walk->profile, stage), to_s) - fmax(stage->start_s, from_s);
	double piped_s = process->waits_s[WAIT_PIPE];
	bool is_faster = peer->pipe_peer == index && peer->waits_s[WAIT_PIPE] > piped_s;

	return both_s > 0 && piped_s >= MOSTLY * both_s && !is_faster ? next : NO_JOB_PROCESS;
}

static void add_step(struct walk *walk, int64_t index, double from_s, double to_s)
{
	if (!(to_s > from_s))
		return;
	*vec_push(&walk->job->chain) = (struct job_step){ from_s, to_s - from_s, index };
	walk->job->processes.items[index].chain_s += to_s - from_s;
}

static void walk_back(struct walk *walk, int64_t index, double from_s, double to_s, int depth);

/* Gives `next` the time up to `to_s` in which it lived, and `index` the rest. Returns its start. */
/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_DEPTH deep */
static double hand_over(struct walk *walk, int64_t index, int64_t next, double from_s, double to_s,
			int depth)
{
	const struct job_process *other = &walk->job->processes.items[next];
	double start_s = fmax(other->start_s, from_s);
	double end_s = fmin(job_process_end_s(walk->profile, other), to_s);

	add_step(walk, index, end_s, to_s);
	walk_back(walk, next, start_s, end_s, depth + 1);
	walk->nodes[index].others_s += end_s - start_s;
	walk->nodes[index].waited_s -= end_s - start_s;
	return start_s;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_DEPTH deep */
static void walk_back(struct walk *walk, int64_t index, double from_s, double to_s, int depth)
{
	walk->nodes[index].is_entered = true;
	while (to_s > from_s && depth < MOST_DEPTH) {
		int64_t child = last_child(walk, index, from_s, to_s);
		const struct job_process *process = job_process_at(walk->job, child);
		double since_s = process ? job_process_end_s(walk->profile, process) : from_s;
		/* Once that child had ended, it may have gone on to wait at a pipe. */
		int64_t stage = !process || to_s - since_s > POLL_S
					? slower_stage(walk, index, since_s, to_s)
					: NO_JOB_PROCESS;

		if (stage != NO_JOB_PROCESS)
			to_s = hand_over(walk, index, stage, since_s, to_s, depth);
		if (process)
			to_s = hand_over(walk, index, child, from_s, to_s, depth);
		else if (stage == NO_JOB_PROCESS)
			break;
	}
	add_step(walk, index, from_s, to_s);
	walk->nodes[index].is_entered = false;
}

/* The reason for `seconds` of waiting, once its waits for others of the chain are set aside. */
static enum wait_reason own_wait(const struct job_process *process, double others_s, double seconds)
{
	static const enum wait_reason for_others[] = { WAIT_CHILD, WAIT_PIPE, WAIT_OTHER,
						       WAIT_SLEEP };
	double left_s[WAIT_REASONS];
	enum wait_reason most = WAIT_OTHER;

	for (int reason = 0; reason < WAIT_REASONS; reason++)
		left_s[reason] = process->waits_s[reason];
	for (size_t i = 0; i < ARRAY_LEN(for_others); i++) {
		double part_s = fmin(left_s[for_others[i]], others_s);

		left_s[for_others[i]] -= part_s;
		others_s -= part_s;
	}
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		if (reason != WAIT_LOCK && left_s[reason] > left_s[most])
			most = reason;
	/* A pool's spare threads wait on a futex, whatever holds up the one that works. */
	return left_s[most] < MOSTLY * seconds && left_s[WAIT_LOCK] > left_s[most] ? WAIT_LOCK
										   : most;
}

static void split_steps(struct walk *walk, struct job_process *process, const struct node *node)
{
	double cpu_s = process->cpu_s + process->brief_cpu_s;
	double awake_s = cpu_s + process->runnable_s + process->brief_runnable_s;
	double own_s =
		fmax(fmax(life_s(walk, process) - node->others_s, process->chain_s), awake_s);
	double running_s = process->chain_s * cpu_s / own_s;
	double runnable_s = process->chain_s * (awake_s - cpu_s) / own_s;
	double waiting_s = fmax(process->chain_s - running_s - runnable_s, 0);
	enum wait_reason reason = own_wait(process, node->others_s, waiting_s);

	walk->job->chain_split_s[PHASE_RUNNING] += running_s;
	walk->job->chain_split_s[PHASE_RUNNABLE] += runnable_s;
	walk->job->chain_split_s[reason] += waiting_s;
	if (waiting_s > running_s + runnable_s)
		process->chain_phase = reason;
	else
		process->chain_phase = runnable_s > running_s ? PHASE_RUNNABLE : PHASE_RUNNING;
}

COMPARISON(earliest_first, struct job_step, ASCENDING(a->start_s, b->start_s))

void derive_job_chain(struct profile *profile)
{
	struct batch_job *job = &profile->job;
	AUTO_FREE struct node *nodes = xcalloc(job->processes.len + 1, sizeof(*nodes));
	struct walk walk = { profile, job, .nodes = nodes };

	vec_free(&job->chain);
	for (int phase = 0; phase < PHASES; phase++)
		job->chain_split_s[phase] = 0;
	vec_for_each(program, &job->programs)
		program->chain_s = 0;
	prepare(&walk);
	if (job->processes.len)
		walk_back(&walk, 0, 0, job->seconds, 0);
	vec_free(&walk.children);
	vec_sort(&job->chain, earliest_first);
	vec_for_each(process, &job->processes) {
		process->chain_phase = PATH_NONE;
		if (!(process->chain_s > 0))
			continue;

		struct job_program *program =
			vec_find(each, &job->programs, text_is(each->name, process->program));

		split_steps(&walk, process, &nodes[process - job->processes.items]);
		if (program)
			program->chain_s += process->chain_s;
	}
}
