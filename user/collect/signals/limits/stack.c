#include "collect/signals/limits/stack.h"

#include <math.h>
#include <string.h>

#include "collect/kernel/procfs.h"
#include "runtimes/runtime.h"

#ifdef __x86_64__
#define STACK_POINTER 7
#else
#define STACK_POINTER 31
#endif
#define START_STACK_FIELD 28 /* of /proc/PID/stat */

/* The row of that stack, or else the shallowest. */
static struct deep_stack *row_for(struct deep_stack *rows, const struct stack_record *record)
{
	struct deep_stack *shallowest = rows;

	for (struct deep_stack *row = rows; row < rows + DEEP_STACKS; row++) {
		if (row->top == record->top && row->process_id == record->subject.process_id)
			return row;
		if (row->bytes < shallowest->bytes)
			shallowest = row;
	}
	return shallowest;
}

/* A coroutine's or a signal's stack lies elsewhere, and its distance from the top means nothing. */
static bool is_within(const struct deep_stack *stack, uint64_t bytes)
{
	return stack->is_first || !stack->limit_bytes || (double)bytes <= stack->limit_bytes;
}

void deep_stacks_add(struct deep_stacks *stacks, const struct stack_record *record)
{
	const struct snapshot_subject *subject = &record->subject;
	pid_t pid = PID_OF(subject->process_id);
	bool of_leader = subject->tid == (uint32_t)pid;
	uint64_t pointer = record->registers[STACK_POINTER], bytes = record->top - pointer;
	struct deep_stack *row = row_for(stacks->rows + (of_leader ? 0 : DEEP_STACKS), record);

	if (!subject->in_target || record->top <= pointer || bytes <= row->bytes)
		return;
	if (row->top != record->top || row->process_id != subject->process_id) {
		*row = (struct deep_stack){ .process_id = subject->process_id, .top = record->top };
		row->is_first =
			of_leader && procfs_stat_field(pid, START_STACK_FIELD) == record->top;
		if (row->is_first)
			row->limit_bytes = rlimits_of(pid).stack_bytes;
	}
	if (!is_within(row, bytes))
		return;
	row->bytes = bytes;
	row->tid = subject->tid;
	memcpy(row->name, record->name, NAME_SIZE);
}

/* A thread's stack reaches down to a guard: a mapping that allows no access. 0 if it has none. */
static double room_above_guard(pid_t pid, uint64_t top)
{
	AUTO_FCLOSE FILE *maps = procfs_open(pid, "maps");
	uint64_t guard_end = 0;

	for_each_line(line, maps) {
		char *rest;
		uint64_t start = strtoull(line, &rest, 16);
		uint64_t end = strtoull(rest + (*rest == '-'), &rest, 16);

		if (top <= end)
			return start < top && start == guard_end ? (double)(top - start) : 0;
		guard_end = strncmp(rest, " ---", strlen(" ---")) == 0 ? end : 0;
	}
	return 0;
}

static void find_limit(struct deep_stack *stack)
{
	if (stack->is_first) {
		double bytes = rlimits_of(PID_OF(stack->process_id)).stack_bytes;

		if (bytes > 0)
			stack->limit_bytes = bytes;
	} else if (stack->bytes && !stack->looked_up) {
		stack->looked_up = true;
		stack->limit_bytes = room_above_guard(PID_OF(stack->process_id), stack->top);
		if (!is_within(stack, stack->bytes))
			stack->bytes = 0;
	}
}

void deep_stacks_find_limits(struct deep_stacks *stacks)
{
	for (size_t i = 0; i < ARRAY_LEN(stacks->rows); i++)
		find_limit(&stacks->rows[i]);
}

const char *deep_stacks_offer(const struct deep_stacks *stacks, const struct thread_table *threads,
			      struct usage *usage)
{
	const char *reason = "no snapshot showed a thread on its own stack";

	for (size_t i = 0; i < ARRAY_LEN(stacks->rows); i++) {
		const struct deep_stack *stack = &stacks->rows[i];
		const struct member *member = thread_table_find(threads, stack->process_id);
		bool grows = member && member->runtime && member->runtime->grows_stacks;

		if (!stack->bytes)
			continue;
		reason = "the stacks that were seen have no limit, or it could not be read";
		if (stack->is_first || !grows)
			usage_offer(usage, (double)stack->bytes, stack->limit_bytes,
				    "%s (thread %u)", stack->name, stack->tid);
	}
	return reason;
}
