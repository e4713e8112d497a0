#include "render/stacks/weighted.h"

#include <string.h>

#include "profile/owners.h"
#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/escape.h"

#define MAX_NAME_BYTES 4096
#define MAX_OWNER_BYTES 256

/* Every row repeats it, and no kernel gives a name that is nearly this long. */
static const char *owner_name(const char *name)
{
	return name && strnlen(name, MAX_OWNER_BYTES) < MAX_OWNER_BYTES ? name : "";
}

struct weighted_stacks weighted_collect(const struct profile *profile,
					const struct stack_source *source)
{
	struct weighted_stacks stacks = { 0 };
	AUTO_VEC owner_list owners = owners_of(profile);

	if (!source->why_empty(profile))
		source->add(profile, &stacks);
	vec_for_each(row, &stacks.rows) {
		const struct owner *process = owners_find(&owners, row->pid, WHOLE_PROCESS);
		const struct owner *thread = owners_find(&owners, row->pid, row->tid);

		if (row->process) {
			row->process = owner_name(row->process);
			row->thread = "";
			continue;
		}
		row->process = process ? owner_name(process->process->name) : "";
		row->thread = thread && thread->thread ? owner_name(thread->thread->name) : "";
	}
	return stacks;
}

void weighted_free(struct weighted_stacks *stacks)
{
	vec_free(&stacks->rows);
	profile_free(&stacks->labels);
}

const char *weighted_root(const struct weighted_stack *row)
{
	if (row->leaf && row->stack->end == STACK_WHOLE)
		return NULL;
	if (!row->stack->frames.len || row->stack->end == STACK_LOST)
		return "[lost]";
	return row->stack->end == STACK_WHOLE ? NULL : "[cut]";
}

char *weighted_name(const char *name)
{
	AUTO_FREE char *start = must(strndup(text_or_empty(name), MAX_NAME_BYTES));

	return escaped_clip(start, SIZE_MAX);
}
