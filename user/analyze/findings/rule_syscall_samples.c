/*
 * The CPU samples of a syscall. Much of a short call's time is the way in and out, where no frame
 * names it. Those samples are known by a wrapper and a calling line that named ones have too.
 */
#include <string.h>

#include "analyze/findings/rule.h"
#include "profile/stacks.h"
#include "util/alloc.h"

static const char *const hooks[] = { "*bpf_trace_sys_e*", "*_on_syscall_e*", NULL };

/* Flags for each of profile.frames. */
struct call_marks {
	bool *names_it;
	bool *leads_to_it;
	bool *is_hook; /* perfbpf's own time, which no fix would save */
};

/* The kernel has __x64_sys_read and ksys_read; libraries have read, __libc_read and os.read. */
static bool frame_names(const struct frame *frame, const char *syscall)
{
	const char *function = text_or_empty(frame->function);
	size_t len = strlen(function), tail = strlen(syscall);

	if (!tail || len < tail || strcmp(function + len - tail, syscall) != 0)
		return false;

	size_t head = len - tail;

	if (module_is_kernel(frame->module))
		return head >= strlen("sys_") &&
		       strncmp(function + head - strlen("sys_"), "sys_", strlen("sys_")) == 0;
	/* A framework's method, such as SyncWorker.accept, may serve the whole request. */
	return !frame_is_own(frame) && !frame_is_hosted(frame) &&
	       (!head || strchr("_.", function[head - 1]));
}

static bool is_outside_hooks(const struct profile *profile, const struct cpu_sample *sample,
			     const void *context)
{
	const struct call_marks *marks = context;

	return !stack_has_marked(&profile->stacks.items[sample->stack], marks->is_hook);
}

static bool is_in_call(const struct profile *profile, const struct cpu_sample *sample,
		       const void *context)
{
	const struct call_marks *marks = context;
	const struct stack *stack = &profile->stacks.items[sample->stack];
	const struct frame *wrapper = stack_user_frame(profile, stack);

	if (!is_outside_hooks(profile, sample, context))
		return false;
	if (stack_has_marked(stack, marks->names_it))
		return true;
	return wrapper && marks->leads_to_it[wrapper - profile->frames.items] &&
	       marks->leads_to_it[stack_own_frame(profile, stack) - profile->frames.items];
}

struct cpu_part cpu_part_in_syscalls(const struct profile *profile, const char *const *names)
{
	AUTO_FREE bool *names_it = xcalloc(profile->frames.len + 1, sizeof(*names_it));
	AUTO_FREE bool *leads_to_it = xcalloc(profile->frames.len + 1, sizeof(*leads_to_it));
	AUTO_FREE bool *is_hook = xcalloc(profile->frames.len + 1, sizeof(*is_hook));

	vec_for_each(frame, &profile->frames)
		is_hook[frame - profile->frames.items] =
			module_is_kernel(frame->module) && text_matches(frame->function, hooks);
	for (size_t i = 0; i < profile->frames.len; i++)
		for (const char *const *name = names; *name && !names_it[i]; name++)
			names_it[i] = frame_names(&profile->frames.items[i], *name);
	vec_for_each(stack, &profile->stacks) {
		const struct frame *wrapper =
			stack_has_marked(stack, names_it) ? stack_user_frame(profile, stack) : NULL;

		if (!wrapper)
			continue;
		leads_to_it[wrapper - profile->frames.items] = true;
		leads_to_it[stack_own_frame(profile, stack) - profile->frames.items] = true;
	}

	const struct call_marks marks = { names_it, leads_to_it, is_hook };
	struct cpu_part part = cpu_part_where(profile, is_in_call, &marks);

	if (part.share > 0)
		part.share /= cpu_part_where(profile, is_outside_hooks, &marks).share;
	return part;
}
