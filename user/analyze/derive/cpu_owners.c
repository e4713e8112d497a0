/* The top functions of each process and thread. */
#include "analyze/derive/derive.h"

#include "analyze/derive/tally.h"
#include "profile/owners.h"
#include "profile/stacks.h"
#include "util/alloc.h"

#define TOP_FUNCTIONS 5

struct owner_count {
	int64_t samples;
	struct tally functions; /* a part is the kernel's */
};

static void count_sample(const struct profile *profile, const struct frame_key *keys,
			 const struct cpu_sample *sample, struct owner_count *count)
{
	const struct stack *stack = &profile->stacks.items[sample->stack];
	size_t depth = stack_running_depth(profile, stack);

	count->samples += sample->count;
	if (stack->frames.len && sample->count)
		tally_add(
			&count->functions,
			(struct tally_entry){
				keys[stack->frames.items[depth]].function, sample->count,
				depth && keys[stack->frames.items[0]].kernel ? sample->count : 0 });
}

static void list_functions(const struct profile *profile, const struct owner *owner,
			   struct owner_count *count)
{
	tally_keep_top(&count->functions, TOP_FUNCTIONS);
	vec_for_each(entry, &count->functions.entries) {
		const struct frame *frame = &profile->frames.items[entry->key];

		*vec_push(owner->thread ? &owner->thread->functions
					: &owner->process->functions) = (struct top_function){
			.function = frame->function,
			.module = frame->module,
			.self_share = (double)(entry->count - entry->part) / (double)count->samples,
			.kernel_share = (double)entry->part / (double)count->samples,
		};
	}
	vec_free(&count->functions.entries);
}

void derive_owners_functions(struct profile *profile, const struct frame_key *keys)
{
	AUTO_VEC owner_list owners = owners_of(profile);
	AUTO_FREE struct owner_count *counts = xcalloc(owners.len + 1, sizeof(*counts));

	vec_for_each(sample, &profile->cpu_profile.samples) {
		const struct owner *process = owners_find(&owners, sample->pid, WHOLE_PROCESS);
		const struct owner *thread = owners_find(&owners, sample->pid, sample->tid);

		if (process)
			count_sample(profile, keys, sample, &counts[process - owners.items]);
		if (thread)
			count_sample(profile, keys, sample, &counts[thread - owners.items]);
	}
	for (size_t i = 0; i < owners.len; i++)
		list_functions(profile, &owners.items[i], &counts[i]);
}
