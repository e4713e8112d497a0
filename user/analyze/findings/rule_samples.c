/* Picks CPU samples for a rule, and finds the program's own line behind them. */
#include "analyze/findings/rule.h"
#include "profile/stacks.h"
#include "util/alloc.h"

#define MIN_SAMPLES 10

/* The innermost frame of own code outside the outermost marked one: a wrapper is not the place. */
static const struct frame *caller_of_marked(const struct profile *profile,
					    const struct stack *stack, const bool *marked)
{
	struct stack outer = *stack;

	for (size_t depth = 0; marked && depth < stack->frames.len; depth++)
		if (marked[stack->frames.items[depth]])
			outer = stack_from(stack, depth + 1);

	const struct frame *found = stack_own_frame(profile, &outer);

	return found && frame_is_own(found) ? found : stack_own_frame(profile, stack);
}

struct cpu_part cpu_part_calling(const struct profile *profile, sample_filter *filter,
				 const void *context, const bool *marked)
{
	AUTO_FREE double *by_frame = xcalloc(profile->frames.len + 1, sizeof(*by_frame));
	struct cpu_part part = { 0 };
	double all = 0, picked = 0, most = 0;

	vec_for_each(sample, &profile->cpu_profile.samples) {
		if (sample->count <= 0)
			continue;
		all += (double)sample->count;
		if (filter && !filter(profile, sample, context))
			continue;
		picked += (double)sample->count;

		const struct frame *frame =
			caller_of_marked(profile, &profile->stacks.items[sample->stack], marked);

		if (!frame)
			continue;

		double *sum = &by_frame[frame - profile->frames.items];

		*sum += (double)sample->count;
		if (*sum > most) {
			most = *sum;
			part.hottest = frame;
		}
	}
	if (all > 0) {
		part.share = picked / all;
		part.samples = picked < (double)INT32_MAX ? (int64_t)picked : INT32_MAX;
	}
	return part;
}

struct cpu_part cpu_part_where(const struct profile *profile, sample_filter *filter,
			       const void *context)
{
	return cpu_part_calling(profile, filter, context, NULL);
}

void finding_at_hottest(const struct profile *profile, struct finding *finding)
{
	finding_at(finding, cpu_part_where(profile, NULL, NULL).hottest);
}

bool cpu_part_reaches(const struct cpu_part *part, double share)
{
	return part->samples >= MIN_SAMPLES && part->share >= share;
}

bool stack_has_marked(const struct stack *stack, const bool *marked)
{
	return vec_find(frame, &stack->frames, marked[*frame]);
}

static bool has_marked_frame(const struct profile *profile, const struct cpu_sample *sample,
			     const void *marked)
{
	return stack_has_marked(&profile->stacks.items[sample->stack], marked);
}

bool *mark_user_frames(const struct profile *profile, const char *const *patterns)
{
	bool *marked = xcalloc(profile->frames.len + 1, sizeof(*marked));

	vec_for_each(frame, &profile->frames)
		marked[frame - profile->frames.items] =
			!module_is_kernel(frame->module) && text_matches(frame->function, patterns);
	return marked;
}

struct cpu_part cpu_part_under(const struct profile *profile, const char *const *patterns)
{
	AUTO_FREE bool *marked = mark_user_frames(profile, patterns);

	return cpu_part_calling(profile, has_marked_frame, marked, marked);
}
