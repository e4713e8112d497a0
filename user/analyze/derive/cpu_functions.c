/* The table of functions: one pass ranks them all, and a second details those that are kept. */
#include "analyze/derive/derive.h"

#include <math.h>

#include "analyze/derive/tally.h"
#include "profile/stacks.h"
#include "util/alloc.h"

#define KEPT_PER_RANKING 100
#define TOP_SITES 5

enum ranking {
	SELF,
	WITH_KERNEL,
	TOTAL,
	RANKINGS
};

struct details {
	struct tally lines, callers, own_callers; /* by site */
};

struct function_count {
	int64_t samples[RANKINGS];
	const struct cpu_sample *counted; /* the last one, so that recursion counts once */
	size_t site;			  /* any that was sampled, for its file */
	struct details *details;	  /* NULL unless it is kept */
};

struct counter {
	struct profile *profile;
	const struct frame_key *keys;
	struct function_count *functions; /* by frame_key.function */
};

static const struct frame_key *key_at(const struct counter *counter, const struct stack *stack,
				      size_t depth)
{
	return &counter->keys[stack->frames.items[depth]];
}

static struct function_count *function_at(const struct counter *counter, const struct stack *stack,
					  size_t depth)
{
	return &counter->functions[key_at(counter, stack, depth)->function];
}

static void count_sample(const struct counter *counter, const struct cpu_sample *sample,
			 const struct stack *stack)
{
	size_t user = stack_running_depth(counter->profile, stack);

	function_at(counter, stack, key_at(counter, stack, 0)->kernel ? 0 : user)->samples[SELF] +=
		sample->count;
	function_at(counter, stack, user)->samples[WITH_KERNEL] += sample->count;
	for (size_t depth = 0; depth < stack->frames.len; depth++) {
		struct function_count *function = function_at(counter, stack, depth);

		if (function->counted != sample)
			function->samples[TOTAL] += sample->count;
		function->counted = sample;
		function->site = key_at(counter, stack, depth)->site;
	}
}

static void keep_largest(const struct counter *counter, enum ranking ranking)
{
	struct tally largest = { 0 };

	for (size_t i = 0; i < counter->profile->frames.len; i++)
		if (counter->functions[i].samples[ranking])
			*vec_push(&largest.entries) = (struct tally_entry){
				.key = i, .count = counter->functions[i].samples[ranking]
			};
	tally_keep_top(&largest, KEPT_PER_RANKING);
	vec_for_each(entry, &largest.entries)
		if (!counter->functions[entry->key].details)
			counter->functions[entry->key].details = xcalloc(1, sizeof(struct details));
	vec_free(&largest.entries);
}

static void add_site(struct tally *tally, const struct frame_key *key, int64_t count)
{
	tally_add(tally, (struct tally_entry){ .key = key->site, .count = count });
}

/* The function at `depth` is the one that runs, or the one that called the kernel. */
static void detail_running(const struct counter *counter, const struct stack *stack, size_t depth,
			   size_t own, int64_t count)
{
	struct details *details = function_at(counter, stack, depth)->details;
	const struct frame_key *key = key_at(counter, stack, depth);

	if (!details)
		return;
	if (counter->profile->frames.items[key->site].line > 0)
		add_site(&details->lines, key, count);
	if (depth < own && own < stack->frames.len)
		add_site(&details->own_callers, key_at(counter, stack, own), count);
}

static void detail_sample(const struct counter *counter, const struct cpu_sample *sample,
			  const struct stack *stack)
{
	size_t user = stack_running_depth(counter->profile, stack);
	size_t own = stack_own_depth(counter->profile, stack);

	if (user && key_at(counter, stack, 0)->kernel)
		detail_running(counter, stack, 0, own, sample->count);
	detail_running(counter, stack, user, own, sample->count);
	/* From the outside in, so that a recursion's caller is whoever began it. */
	for (size_t depth = stack->frames.len; depth-- > 0;) {
		struct function_count *function = function_at(counter, stack, depth);

		if (function->details && function->counted != sample &&
		    depth + 1 < stack->frames.len)
			add_site(&function->details->callers, key_at(counter, stack, depth + 1),
				 sample->count);
		function->counted = sample;
	}
}

static void visit_samples(const struct counter *counter,
			  void (*visit)(const struct counter *, const struct cpu_sample *,
					const struct stack *))
{
	const struct profile *profile = counter->profile;

	for (size_t i = 0; i < profile->frames.len; i++)
		counter->functions[i].counted = NULL;
	vec_for_each(sample, &profile->cpu_profile.samples)
		if (sample->count && profile->stacks.items[sample->stack].frames.len)
			visit(counter, sample, &profile->stacks.items[sample->stack]);
}

static double share_of(const struct profile *profile, int64_t samples)
{
	return (double)samples / (double)profile->cpu_profile.count;
}

static void list_lines(const struct profile *profile, struct tally *sites, struct cpu_function *row)
{
	tally_keep_top(sites, TOP_SITES);
	vec_for_each(site, &sites->entries) {
		const struct frame *frame = &profile->frames.items[site->key];

		*vec_push(&row->lines) = (struct hot_line){ frame->file, frame->line,
							    share_of(profile, site->count) };
	}
	vec_free(&sites->entries);
}

static void list_callers(const struct profile *profile, struct tally *sites, caller_list *callers)
{
	tally_keep_top(sites, TOP_SITES);
	vec_for_each(site, &sites->entries) {
		const struct frame *frame = &profile->frames.items[site->key];

		*vec_push(callers) = (struct caller){ frame->function, frame->file, frame->line,
						      share_of(profile, site->count) };
	}
	vec_free(&sites->entries);
}

static void add_row(const struct counter *counter, const struct function_count *function)
{
	struct profile *profile = counter->profile;
	const struct frame *frame = &profile->frames.items[function->site];
	const int64_t *samples = function->samples;
	double self = share_of(profile, samples[SELF]), total = share_of(profile, samples[TOTAL]);
	bool kernel = counter->keys[function->site].kernel;
	bool timed = !*text_or_empty(profile->cpu_profile.event);
	double cpu_s = timed ? profile->cpu.seconds : NAN;
	double demand_ms = timed ? profile->requests.demand_ms : NAN;
	struct cpu_function *row = vec_push(&profile->cpu_profile.functions);

	*row = (struct cpu_function){
		.function = frame->function,
		.module = frame->module,
		.self_share = self,
		.kernel_share =
			kernel ? 0 : share_of(profile, samples[WITH_KERNEL] - samples[SELF]),
		.total_share = total,
		.self_s = self * cpu_s,
		.total_s = total * cpu_s,
		.self_ms_per_request = self * demand_ms,
		.total_ms_per_request = total * demand_ms,
	};
	list_lines(profile, &function->details->lines, row);
	list_callers(profile, &function->details->callers, &row->callers);
	list_callers(profile, &function->details->own_callers, &row->own_callers);
	row->file = row->lines.len ? row->lines.items[0].file : frame->file;
}

COMPARISON(by_self_then_total, struct cpu_function,
	   DESCENDING(a->self_share, b->self_share) ?: DESCENDING(a->total_share, b->total_share))

void derive_cpu_functions(struct profile *profile, const struct frame_key *keys)
{
	AUTO_FREE struct function_count *functions =
		xcalloc(profile->frames.len + 1, sizeof(*functions));
	const struct counter counter = { profile, keys, functions };

	visit_samples(&counter, count_sample);
	for (enum ranking ranking = SELF; ranking < RANKINGS; ranking++)
		keep_largest(&counter, ranking);
	visit_samples(&counter, detail_sample);
	for (size_t i = 0; i < profile->frames.len; i++) {
		if (functions[i].details)
			add_row(&counter, &functions[i]);
		free(functions[i].details);
	}
	vec_sort(&profile->cpu_profile.functions, by_self_then_total);
}
