/* What a runtime runs one at a time: under its interpreter's lock, or on its event loop. */
#include "analyze/derive/derive.h"

#include <math.h>

#include "analyze/laws.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/units.h"

#define MOST_HOLDERS 8
#define SHORTEST_BLOCKING_CALL_MS 1

static const struct stack *stack_at(const struct profile *profile, int64_t index)
{
	return &profile->stacks.items[index];
}

static double sample_s(const struct profile *profile)
{
	double count = vec_sum(sample, &profile->cpu_profile.samples, (double)sample->count);

	return count > 0 && !*text_or_empty(profile->cpu_profile.event)
		       ? profile->cpu.seconds / count
		       : NAN;
}

static double held_s(const struct profile *profile, const struct process *process)
{
	double all = 0, held = 0, asleep_s = 0;

	vec_for_each(sample, &profile->cpu_profile.samples) {
		all += sample->pid == process->pid ? (double)sample->count : 0;
		held += sample->pid == process->pid && sample->has_gil ? (double)sample->count : 0;
	}
	vec_for_each(wait, &profile->waits)
		if (wait->has_gil)
			asleep_s += vec_sum(part, &wait->stacks,
					    part->pid == process->pid ? part->seconds : 0);
	return (all > 0 ? process->cpu.seconds * held / all : 0) + asleep_s;
}

static const struct thread *thread_of(const struct profile *profile, int64_t pid, int64_t tid)
{
	const struct process *process = vec_find(each, &profile->processes, each->pid == pid);

	return process ? vec_find(thread, &process->threads, thread->tid == tid) : NULL;
}

static void add_holder(const struct profile *profile, struct wait *wait, struct wait_stack held)
{
	const struct frame *frame = stack_own_frame(profile, stack_at(profile, held.stack));
	struct holder *row =
		frame ? vec_find(each, &wait->holders,
				 each->function == frame->function && each->file == frame->file &&
					 each->line == frame->line)
		      : NULL;

	if (frame && !row) {
		const struct thread *thread = thread_of(profile, held.pid, held.tid);

		*(row = vec_push(&wait->holders)) = (struct holder){
			held.pid,	   held.tid,	  thread ? thread->name : NULL,
			frame->function,   frame->file,	  frame->line,
			.in_target = true, .hold_ms = NAN
		};
	}
	if (row)
		row->share += held.seconds;
}

COMPARISON(largest_share_first, struct holder, DESCENDING(a->share, b->share))

/* It changes hands every few milliseconds, so it is held by whatever runs. */
static void find_holders(struct profile *profile, struct wait *wait)
{
	double each_s = sample_s(profile), asleep_s = 0, most_asleep_s = 0;

	vec_free(&wait->holders);
	wait->behind = (__typeof__(wait->behind)){ .wait = NO_WAIT };
	vec_for_each(sample, &profile->cpu_profile.samples)
		if (sample->has_gil && each_s > 0 && sample->count > 0)
			add_holder(
				profile, wait,
				(struct wait_stack){ sample->pid, sample->tid, sample->stack,
						     .seconds = each_s * (double)sample->count });
	vec_for_each(other, &profile->waits) {
		if (!other->has_gil)
			continue;
		vec_for_each(part, &other->stacks) {
			add_holder(profile, wait, *part);
			asleep_s += part->seconds;
		}
		if (other->seconds > most_asleep_s) {
			most_asleep_s = other->seconds;
			wait->behind.wait = other - profile->waits.items;
		}
	}

	double all_s = vec_sum(holder, &wait->holders, holder->share);

	if (!(all_s > 0))
		return;
	vec_sort(&wait->holders, largest_share_first);
	wait->holders.len = wait->holders.len < MOST_HOLDERS ? wait->holders.len : MOST_HOLDERS;
	vec_for_each(holder, &wait->holders)
		holder->share /= all_s;
	wait->behind.running = fmax(1 - asleep_s / all_s, 0);
	wait->behind.waiting = fmin(most_asleep_s / all_s, 1);
	profile_unavailable(profile, "waits.holders.hold_ms",
			    "an interpreter's lock changes hands too often to follow");
}

static void mark_loop(struct profile *profile, int64_t pid, int64_t tid, int64_t stack)
{
	struct thread *thread = stack_is_on_loop(profile, stack_at(profile, stack))
					? (struct thread *)thread_of(profile, pid, tid)
					: NULL;

	if (thread && tid)
		thread->runs_loop = true;
}

/* A loop's own poll is under none of the program's code; that of execSync() is. */
static bool blocks_loop(const struct profile *profile, const struct wait *wait)
{
	const struct stack *stack = wait_main_stack(profile, wait);
	const struct frame *own = stack ? stack_own_frame(profile, stack) : NULL;

	return own && !wait->idle && !wait_is_runtimes_own(wait) &&
	       (!wait_is_poll_of_loop(wait) || own->language == LANGUAGE_JAVASCRIPT) &&
	       stack_is_on_loop(profile, stack);
}

COMPARISON(longest_blocks_first, struct loop_block, DESCENDING(a->total_ms, b->total_ms))

static void add_blocking_calls(struct profile *profile)
{
	size_t kept = 0;

	vec_for_each(block, &profile->loop_blocks)
		if (block->wait == NO_WAIT)
			profile->loop_blocks.items[kept++] = *block;
	profile->loop_blocks.len = kept;
	vec_for_each(wait, &profile->waits) {
		double total_ms = wait->seconds * MS_PER_S;

		if (profile->requests.seen && wait->count > 0 && blocks_loop(profile, wait) &&
		    total_ms >= SHORTEST_BLOCKING_CALL_MS * (double)wait->count)
			*vec_push(&profile->loop_blocks) =
				(struct loop_block){ wait->function,
						     wait->file,
						     wait->line,
						     wait - profile->waits.items,
						     wait->count,
						     total_ms,
						     total_ms / (double)wait->count,
						     wait->max_ms };
	}
	vec_sort(&profile->loop_blocks, longest_blocks_first);
}

void derive_runtimes(struct profile *profile)
{
	vec_for_each(process, &profile->processes) {
		bool has_lock =
			process->language == LANGUAGE_PYTHON || process->language == LANGUAGE_RUBY;

		process->interpreter_lock_s = has_lock ? held_s(profile, process) : NAN;
		if (!has_lock)
			profile_unavailable(profile, "processes.interpreter_lock_s",
					    "it runs neither Python nor Ruby");
	}
	if (!profile->runtimes.len)
		return;
	vec_for_each(sample, &profile->cpu_profile.samples)
		mark_loop(profile, sample->pid, sample->tid, sample->stack);
	vec_for_each(wait, &profile->waits) {
		vec_for_each(part, &wait->stacks)
			mark_loop(profile, part->pid, part->tid, part->stack);
		if (construct_is_interpreter_lock(wait->construct))
			find_holders(profile, wait);
	}
	add_blocking_calls(profile);
}

static bool serves(const struct process *process)
{
	return vec_find(thread, &process->threads, thread->serves);
}

struct serial_use {
	double seconds, runners;
	bool has_spare, is_loop;
};

static void add_use(const struct profile *profile, const struct process *process,
		    struct serial_use *use)
{
	double loops = 0, loop_s = 0;

	vec_for_each(thread, &process->threads) {
		if (!thread->runs_loop || !thread->serves)
			continue;
		loops++;
		loop_s += thread->time.on_cpu_s;
		vec_for_each(block, &profile->loop_blocks)
			if (wait_at(profile, block->wait))
				loop_s += vec_sum(part, &wait_at(profile, block->wait)->stacks,
						  part->tid == thread->tid ? part->seconds : 0);
	}
	if (!serves(process)) {
		use->has_spare = true;
		use->runners++;
		return;
	}
	use->is_loop |= loop_s > 0 && !(process->interpreter_lock_s > loop_s / loops);
	use->runners += process->interpreter_lock_s > 0 ? 1 : fmax(loops, 1);
	use->seconds += fmax(process->interpreter_lock_s,
			     process->interpreter_lock_s > 0 ? loop_s / fmax(loops, 1) : loop_s);
}

/* Processes of one name could take over each other's load, all but their master. */
static struct serial_use use_of_workers(const struct profile *profile, const struct process *worker)
{
	struct serial_use use = { 0 };

	vec_for_each(process, &profile->processes)
		if (process->pid && process->language == worker->language &&
		    text_is(process->name, text_or_empty(worker->name)))
			add_use(profile, process, &use);
	use.runners -= use.has_spare;
	return use;
}

void limit_by_runtimes(struct profile *profile)
{
	struct capacity *capacity = &profile->capacity;
	const struct process *busiest = vec_find(
		process, &profile->processes, process->language && process->pid && serves(process));

	if (!busiest)
		return;

	const struct serial_use use = use_of_workers(profile, busiest);
	double utilization = law_utilization(use.seconds, profile->window.seconds, use.runners);
	double ceiling = capacity_at_saturation(profile->requests.per_second, fmin(utilization, 1));

	if (!(utilization > 0 && ceiling < capacity->ceiling))
		return;
	capacity->ceiling = ceiling;
	capacity->limited_by = CEILING_THREAD;
	capacity->wait = NO_WAIT;
	capacity->runtime_limit = use.is_loop			       ? "event loop"
				  : busiest->language == LANGUAGE_RUBY ? "GVL"
								       : "GIL";
}
