#include "runtimes/constructs.h"

#include <fnmatch.h>

#include "profile/stacks.h"
#include "runtimes/runtimes.h"

static enum construct match(const struct construct_rule *rules, const char *function,
			    const char *file)
{
	for (const struct construct_rule *rule = rules; rule && rule->function; rule++)
		if (!fnmatch(rule->function, function, 0) &&
		    (!rule->file || !fnmatch(rule->file, text_or_empty(file), 0)))
			return rule->construct;
	return CONSTRUCT_NONE;
}

void construct_search_take(struct construct_search *search, const char *function, const char *file)
{
	const struct wait_constructs *waits = &search->runtime->waits;
	const struct frame frame = { function, file, .language = search->runtime->language };
	enum construct construct = match(waits->rules, function, file);

	if (!search->seen++ && !search->left_runtime)
		search->construct = waits->otherwise;
	search->construct = construct ?: search->construct;
	search->done = search->seen >= waits->depth ||
		       (waits->begins_in_rule && !search->construct) || frame_is_own(&frame);
}

void construct_search_leave_runtime(struct construct_search *search)
{
	search->left_runtime = true;
}

enum construct stack_construct(const struct profile *profile, const struct stack *stack)
{
	struct construct_search search = { .left_runtime = true };
	const struct frame *frame;

	for (size_t depth = 0; !search.done && (frame = stack_frame(profile, stack, depth));
	     depth++) {
		const struct runtime *own = runtime_of_language(frame->language);

		runtimes_for_each(runtime) {
			enum construct native =
				frame->in_runtime && !search.seen
					? match(runtime->waits.native_rules, frame->function, NULL)
					: CONSTRUCT_NONE;

			if (native)
				return native;
		}
		search.runtime = own;
		if (own)
			construct_search_take(&search, frame->function, frame->file);
	}
	return search.construct;
}
