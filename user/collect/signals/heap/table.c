#include "collect/signals/heap/table.h"

#include <math.h>
#include <sys/param.h>

#include "binary/allocators/names.h"
#include "collect/kernel/map_walk.h"
#include "profile/stacks.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"
#include "util/units.h"

/* A wider gap between two blocks is more likely to lie between two mappings. */
#define WIDEST_HOLE_BYTES (8 << 20)

struct site_key {
	const char *function, *file;
	int32_t line, is_mmap;
};

struct draft {
	struct heap_site site;
	bool is_mmap;
	double seen_count, seen_bytes, age_sum_s;
	struct estimate count, bytes;
	struct size_class classes[SIZE_CLASSES]; /* counts as seen */
};

struct placed_block {
	uint64_t place, bytes;
	uint32_t draft;
};

struct table {
	struct heap_sites *sites;
	const struct heap_scaling *scaling;
	const struct thread_table *threads;
	struct stack_names *names;
	struct profile *profile;
	bool live;
	uint64_t now_ns;
	struct key_table keys;
	VEC(struct draft) drafts;    /* by index in `keys` */
	VEC(uint32_t) draft_of_site; /* by index in `sites` */
	VEC(struct placed_block) blocks;
};

/* Among the frames inlined at the call: the program's own, or else any, that is no wrapper. */
static const struct frame *calling_frame(const struct profile *profile, const struct stack *stack,
					 bool own)
{
	const struct frame *frame;

	for (size_t depth = 0; (frame = stack_frame(profile, stack, depth)); depth++)
		if (!is_allocation_wrapper(frame->function, &runtime_hooks) &&
		    (!own || frame_is_own(frame)))
			break;
	return frame;
}

/* The user's code can be inlined in one of the library's functions that the kernel side passed. */
static const struct frame *frame_in_library(const struct table *table, const struct site *site,
					    const struct stack *call)
{
	const struct site_stack *sampled = vec_find(
		each, &site->stacks, stack_names_caller(table->names, each->node) != each->node);

	if (!(site->counts.through_library || site->was_learned) || !sampled || !call->frames.len)
		return NULL;

	struct stack stack =
		stack_names_read(table->names, stack_names_caller(table->names, sampled->node));
	const struct frame *frame,
		*own = NULL,
		*first = site->was_learned ? NULL : stack_frame(table->profile, call, 0);

	for (size_t depth = 0;
	     (frame = stack_frame(table->profile, &stack, depth)) && frame != first; depth++) {
		if (is_allocation_wrapper(frame->function, &runtime_hooks))
			own = NULL; /* with what is inlined in it */
		else if (!own && frame_is_own(frame))
			own = frame;
		if (own && !frame->inlined)
			break;
	}
	vec_free(&stack.frames);
	return own;
}

/* The name that a report gives to what lies from `frame` outwards in one of a site's stacks. */
static const struct frame *own_frame_from(const struct table *table, const struct frame *frame,
					  const struct site_stack *sampled)
{
	struct stack stack = stack_names_read(table->names, sampled->node);

	for (size_t depth = 0; depth < stack.frames.len; depth++) {
		struct stack outer = stack_from(&stack, depth);

		if (stack_frame(table->profile, &outer, 0) == frame) {
			frame = stack_own_frame(table->profile, &outer);
			break;
		}
	}
	vec_free(&stack.frames);
	return frame;
}

/*
 * A site without a name goes by its caller in the last stack, which stands for most calls. One
 * inside the C library does so only if it has no other caller.
 */
static const struct frame *useful_frame(const struct table *table, const struct site *site,
					const struct frame *frame)
{
	const struct frame *caller =
		own_frame_from(table, frame, &site->stacks.items[site->stacks.len - 1]);

	if (frame_is_named(frame) &&
	    vec_find(other, &site->stacks, own_frame_from(table, frame, other) != caller))
		return frame;
	return caller;
}

static struct site_key key_of(const struct table *table, const struct site *site)
{
	struct site_key key = { profile_text(table->profile, "[unknown]"),
				profile_text(table->profile, ""), 0, site->counts.is_mmap };

	if (site->call == NO_INDEX)
		return key;

	struct stack call = stack_names_read(table->names, site->call);
	struct stack whole = stack_names_read(table->names, site->stacks.items[0].node);
	const struct frame *frame = stack_own_frame(table->profile, &whole);

	/* An interpreter's sites are told apart by the frames that it runs. */
	frame = frame && frame_is_hosted(frame) ? frame : frame_in_library(table, site, &call);
	frame = frame ?: calling_frame(table->profile, &call, true);
	frame = frame ?: calling_frame(table->profile, &call, false);
	frame = frame ?: calling_frame(table->profile, &whole, true); /* a wrapper without a rule */
	if (frame && !frame_is_hosted(frame) && !(frame_is_named(frame) && frame_is_own(frame)))
		frame = useful_frame(table, site, frame);
	if (frame)
		key = (struct site_key){ frame->function, frame->file, (int32_t)frame->line,
					 key.is_mmap };
	vec_free(&call.frames);
	vec_free(&whole.frames);
	return key;
}

/* Bursts that cannot be scaled still give shares. */
static void add_estimates(const struct table *table, struct draft *draft,
			  const struct quantity_sums *count_sums,
			  const struct quantity_sums *bytes_sums, double count, double bytes)
{
	const struct scaling *scaling = &table->scaling->estimates;

	if (table->scaling->kind != HEAP_ESTIMATED) {
		bool in_bursts = table->sites->bursts.bursts > 0;

		draft->count.value += in_bursts ? count_sums->total[WEIGHT_LIKELY] : count;
		draft->bytes.value += in_bursts ? bytes_sums->total[WEIGHT_LIKELY] : bytes;
		return;
	}
	estimate_add(&draft->count, scaling, count_sums, 1);
	estimate_add(&draft->bytes, scaling, bytes_sums, bytes / fmax(count, 1));
}

void heap_report_estimate(const struct heap_scaling *scaling, const struct estimate *estimate,
			  int64_t *value, int64_t *error)
{
	*value = scaling->kind == HEAP_UNSCALABLE ? UNKNOWN_COUNT : llround(estimate->value);
	*error = scaling->kind == HEAP_AS_SEEN ? 0 : UNKNOWN_COUNT;
	if (scaling->kind == HEAP_ESTIMATED)
		*error = (int64_t)ceil(estimate_error(estimate, &scaling->estimates) +
				       scaling->added_error * estimate->value);
}

/* The stack taken at the Nth call stands for the calls up to the next that is taken. */
static void add_stacks(const struct table *table, struct heap_site *row, const struct site *site)
{
	vec_for_each(sampled, &site->stacks) {
		uint32_t caller = stack_names_caller(table->names, sampled->node);

		if (caller == sampled->node)
			continue; /* only its address was sent */

		uint32_t stack = stack_names_index(table->names, caller);
		struct listed_ids ids =
			thread_table_listed_ids(table->threads, sampled->process_id, sampled->tid);
		const struct site_stack *next =
			vec_find(each, &site->stacks, each->weight > sampled->weight);
		double calls = (double)(next ? next->weight : site->counts.count + 1) -
			       (double)sampled->weight;
		struct stack_request request = marks_describe(table->sites->marks, sampled->label);
		struct heap_stack *found = vec_find(
			known, &row->stacks,
			known->stack == stack && known->pid == ids.pid && known->tid == ids.tid &&
				stack_requests_equal(known->request, request));

		if (stack == NO_INDEX || calls <= 0)
			continue;
		if (!found) {
			found = vec_push(&row->stacks);
			*found = (struct heap_stack){ ids.pid, ids.tid, stack, .request = request };
		}
		found->share += calls;
		found->share_error += calls * (calls - 1); /* a variance, until finish() */
		found->bytes_share += calls * (double)sampled->bytes;
	}
}

static void add_site(struct table *table, const struct site *site)
{
	const struct site_counts *counts = &site->counts;
	struct site_key key = key_of(table, site);
	uint32_t index = key_table_add(&table->keys, &key);
	size_t points = table->live ? table->sites->history_points : 0;

	if (index == table->drafts.len)
		*vec_push(&table->drafts) = (struct draft){
			{ .function = key.function, .file = key.file, .line = key.line },
			.is_mmap = key.is_mmap
		};
	*vec_push(&table->draft_of_site) = index;

	struct draft *draft = &table->drafts.items[index];
	struct heap_site *row = &draft->site;
	double count = (double)counts->count, bytes = (double)counts->bytes;

	draft->seen_count += count;
	draft->seen_bytes += bytes;
	add_estimates(table, draft, &site->count_sums, &site->bytes_sums, count, bytes);
	add_stacks(table, row, site);
	row->peak_bytes += (int64_t)counts->peak_bytes;
	for (int class = 0; class < SIZE_CLASSES; ++class)
		draft->classes[class].count += (int64_t)counts->by_size[class];
	while (row->live_bytes_over_time.len < points)
		vec_push(&row->live_bytes_over_time);
	for (size_t back = 1; back <= site->history.len && back <= points; back++)
		row->live_bytes_over_time.items[points - back] +=
			site->history.items[site->history.len - back];
}

static bool add_block(const void *key, const void *value, void *context)
{
	struct table *table = context;
	const struct live_block *block = value;
	const struct site *site = heap_sites_get(table->sites, block->site);
	size_t index = site ? (size_t)(site - table->sites->sites.items) : SIZE_MAX;

	(void)key;
	if (index >= table->draft_of_site.len)
		return false; /* its site is newer than the last reading of the sites */

	struct draft *draft = &table->drafts.items[table->draft_of_site.items[index]];
	struct size_class *class =
		&draft->classes[block->bytes > 1 ? 64 - __builtin_clzll(block->bytes - 1) : 0];
	double age_s = fmax((double)(int64_t)(table->now_ns - block->born_ns) / NS_PER_S, 0);

	class->live_count++;
	class->live_bytes += (int64_t)block->bytes;
	draft->age_sum_s += age_s;
	draft->site.oldest_age_s = fmax(draft->site.oldest_age_s, age_s);
	*vec_push(&table->blocks) = (struct placed_block){ block->place, block->bytes,
							   table->draft_of_site.items[index] };
	return false;
}

COMPARISON(blocks_by_place, struct placed_block, ASCENDING(a->place, b->place))

static void add_holes(struct table *table)
{
	vec_sort(&table->blocks, blocks_by_place);
	for (size_t i = 1; i < table->blocks.len; i++) {
		const struct placed_block *above = &table->blocks.items[i], *below = above - 1;
		uint64_t gap = above->place - below->place - below->bytes;

		if (gap > WIDEST_HOLE_BYTES)
			continue;
		table->drafts.items[below->draft].site.holes_bytes += (int64_t)gap / 2;
		table->drafts.items[above->draft].site.holes_bytes += (int64_t)gap / 2;
	}
	vec_free(&table->blocks);
}

/* Lists the classes that are not empty, and sums their live blocks. */
static void list_classes(const struct draft *draft, bool live, size_class_list *list,
			 int64_t total_count, int64_t *live_count, int64_t *live_bytes)
{
	*live_count = *live_bytes = live ? 0 : UNKNOWN_COUNT;
	for (int class = 0; class < SIZE_CLASSES; ++class) {
		const struct size_class *seen = &draft->classes[class];

		if (!seen->count)
			continue;
		*vec_push(list) = (struct size_class){
			.up_to_bytes = 1LL << class,
			.count = total_count == UNKNOWN_COUNT
					 ? UNKNOWN_COUNT
					 : llround((double)seen->count *
						   ((double)total_count / draft->seen_count)),
			.live_count = live ? seen->live_count : UNKNOWN_COUNT,
			.live_bytes = live ? seen->live_bytes : UNKNOWN_COUNT,
		};
		*live_count += live ? seen->live_count : 0;
		*live_bytes += live ? seen->live_bytes : 0;
	}
}

static int stacks_by_share(const void *left, const void *right)
{
	return DESCENDING(((const struct heap_stack *)left)->share,
			  ((const struct heap_stack *)right)->share);
}

static struct heap_site finish(struct draft *draft, const struct draft *all,
			       const struct heap_scaling *scaling, bool live)
{
	struct heap_site *row = &draft->site;
	double calls = vec_sum(each, &row->stacks, each->share);
	double bytes = vec_sum(each, &row->stacks, each->bytes_share);

	heap_report_estimate(scaling, &draft->count, &row->count, &row->count_error);
	heap_report_estimate(scaling, &draft->bytes, &row->bytes, &row->bytes_error);
	if (!row->bytes && row->bytes_error > 0)
		row->bytes_error = 0; /* its calls ask for none */
	row->count_share = fmin(draft->count.value / fmax(all->count.value, 1), 1);
	row->bytes_share = fmin(draft->bytes.value / fmax(all->bytes.value, 1), 1);
	list_classes(draft, live, &row->size_classes, row->count, &row->live_count,
		     &row->live_bytes);
	row->peak_bytes = MAX(row->peak_bytes, row->live_bytes); /* read at different times */
	row->mean_age_s = row->live_count > 0 ? draft->age_sum_s / (double)row->live_count : NAN;
	if (row->live_count <= 0)
		row->oldest_age_s = NAN;
	if (!live) {
		row->peak_bytes = row->holes_bytes = UNKNOWN_COUNT;
		vec_free(&row->live_bytes_over_time);
	}
	vec_for_each(stack, &row->stacks) {
		stack->share /= calls;
		stack->share_error = SIGMAS_95 * sqrt(stack->share_error) / calls;
		stack->bytes_share = bytes > 0 ? stack->bytes_share / bytes : stack->share;
	}
	vec_sort(&row->stacks, stacks_by_share);
	return *row;
}

COMPARISON(drafts_by_bytes, struct draft,
	   DESCENDING(a->bytes.value, b->bytes.value) ?: DESCENDING(a->count.value, b->count.value))

static void free_draft(struct draft *draft)
{
	vec_free(&draft->site.stacks);
	vec_free(&draft->site.live_bytes_over_time);
}

static void add_to_all(struct draft *all, const struct draft *draft)
{
	all->seen_count += draft->seen_count;
	all->seen_bytes += draft->seen_bytes;
	all->count.value += draft->count.value;
	all->bytes.value += draft->bytes.value;
	for (int class = 0; class < SIZE_CLASSES; ++class) {
		all->classes[class].count += draft->classes[class].count;
		all->classes[class].live_count += draft->classes[class].live_count;
		all->classes[class].live_bytes += draft->classes[class].live_bytes;
	}
}

/* The sum of the sites varies less than their own errors would have it. */
static void report_totals(const struct table *table, const struct draft *all, struct heap *heap)
{
	struct heap_scaling scaling = *table->scaling;
	struct draft total = { 0 };

	add_estimates(table, &total, &table->sites->count_sums, &table->sites->bytes_sums,
		      all->seen_count, all->seen_bytes);
	if (scaling.kind == HEAP_AT_LEAST)
		scaling.kind = HEAP_UNSCALABLE;
	heap_report_estimate(&scaling, &total.count, &heap->count, &heap->count_error);
	heap_report_estimate(&scaling, &total.bytes, &heap->bytes, &heap->bytes_error);
	if (scaling.kind == HEAP_ESTIMATED && !heap->bytes) {
		heap->bytes_error = UNKNOWN_COUNT;
		profile_unavailable(table->profile, "heap.bytes_error",
				    "no burst saw an allocation, so their size is unknown");
	}
}

void heap_table_report(struct heap_sites *sites, const struct perfbpf_bpf *bpf,
		       const struct heap_scaling *scaling, const struct thread_table *threads,
		       struct stack_names *names, uint64_t now_ns, struct profile *profile)
{
	struct table table = { sites,	scaling,
			       threads, names,
			       profile, bpf->rodata->track_blocks,
			       now_ns,	.keys = KEY_TABLE(struct site_key, NO_INDEX) };
	struct draft all[2] = { 0 }; /* blocks, and mappings */
	struct heap *heap = &profile->heap;

	vec_for_each(site, &sites->sites)
		add_site(&table, site);
	map_walk(bpf->maps.live_blocks, add_block, &table);
	add_holes(&table);
	vec_sort(&table.drafts, drafts_by_bytes);
	vec_for_each(draft, &table.drafts)
		add_to_all(&all[draft->is_mmap], draft);
	/* A site has no estimate if only a burst that was too short saw it. */
	while (table.drafts.len && !table.drafts.items[table.drafts.len - 1].count.value)
		free_draft(&table.drafts.items[--table.drafts.len]);
	vec_for_each(draft, &table.drafts)
		*vec_push(draft->is_mmap ? &heap->mmaps : &heap->sites) =
			finish(draft, &all[draft->is_mmap], scaling, table.live && !draft->is_mmap);
	heap->observed = (int64_t)all[0].seen_count;
	report_totals(&table, &all[0], heap);
	list_classes(&all[0], table.live, &heap->size_classes, heap->count, &heap->live_count,
		     &heap->live_bytes);
	vec_free(&table.drafts);
	vec_free(&table.draft_of_site);
	key_table_free(&table.keys);
}
