#include "render/text/sites.h"

#include "profile/stacks.h"
#include "render/text/bars.h"
#include "util/alloc.h"

#define SHOWN_STACKS 2
#define SHOWN_CALLERS 5
#define MAX_WRAPPER_DEPTH 16

struct ranker {
	double (*key)(const struct heap_site *site);
};

static int largest_first(const void *left, const void *right, void *context)
{
	const struct heap_site *a = *(const struct heap_site *const *)left;
	const struct heap_site *b = *(const struct heap_site *const *)right;
	const struct ranker *ranker = context;

	return DESCENDING(ranker->key(a), ranker->key(b)) ?: ASCENDING(a, b);
}

site_ranking sites_ranked(const heap_site_list *sites, double (*key)(const struct heap_site *))
{
	site_ranking ranking = { 0 };

	vec_for_each(site, sites)
		if (key(site) > 0)
			*vec_push(&ranking) = site; /* NOLINT(bugprone-sizeof-expression) */
	if (ranking.len)
		qsort_r(ranking.items, ranking.len, sizeof(const struct heap_site *), largest_first,
			&(struct ranker){ key });
	return ranking;
}

struct figure site_label(const struct heap_site *site)
{
	return label_of_site(site->function, site->file, site->line);
}

static struct figure with_error(struct figure value, int64_t amount, int64_t error)
{
	if (amount >= 0 && error == UNKNOWN_COUNT)
		return figure_format("≥%s", value.text);
	if (amount < 0 || error <= 0)
		return value;
	if (!amount)
		return figure_format("~0, under %s", figure_count(error).text);
	return figure_format("~%s ±%s", value.text,
			     figure_share((double)error / (double)amount).text);
}

struct figure figure_calls(int64_t count, int64_t error)
{
	return with_error(figure_count(count), count, error);
}

struct figure figure_allocated(int64_t bytes, int64_t error)
{
	return with_error(figure_bytes(count_value(bytes)), bytes, error);
}

/* The depth of the site's caller; 0 if the stack does not show the site. */
static size_t caller_depth(const struct profile *profile, const struct stack *stack,
			   const struct heap_site *site)
{
	for (size_t depth = 0;
	     depth < stack->frames.len &&
	     (depth < MAX_WRAPPER_DEPTH || depth <= stack_own_depth(profile, stack));
	     depth++)
		if (text_is(stack_frame(profile, stack, depth)->function,
			    text_or_empty(site->function)))
			return depth + 1;
	return 0;
}

static void print_stack(const struct page *page, const struct heap_site *site,
			const struct heap_stack *part)
{
	const struct stack *stack = &page->profile->stacks.items[part->stack];
	size_t first = caller_depth(page->profile, stack, site), depth;
	char text[SHOWN_CALLERS * (sizeof(struct figure) + sizeof(" < "))] = "";
	bool is_hosted = first && frame_is_hosted(stack_frame(page->profile, stack, first - 1));
	int len = 0, shown = 0;

	for (depth = first; depth < stack->frames.len && shown < SHOWN_CALLERS; depth++) {
		const struct frame *frame = stack_frame(page->profile, stack, depth);

		if (frame->in_runtime && is_hosted)
			continue;
		len += snprintf(
			text + len, sizeof(text) - len, "%s%s", len ? " < " : "",
			label_of_site(frame->function, frame->file, shown++ ? 0 : frame->line)
				.text);
	}
	if (len)
		page_paragraph(page, "  from", 2, "%-5s %s%s", figure_share(part->share).text, text,
			       depth < stack->frames.len ? " < ..." : "");
}

COMPARISON(by_stack, struct heap_stack, ASCENDING(a->stack, b->stack))
COMPARISON(by_share, struct heap_stack,
	   DESCENDING(a->share, b->share) ?: ASCENDING(a->stack, b->stack))

/* Those of all threads and endpoints together. */
void sites_stacks(const struct page *page, const struct heap_site *site)
{
	AUTO_VEC VEC(struct heap_stack) parts = { 0 };
	size_t count = 0;

	vec_for_each(part, &site->stacks)
		*vec_push(&parts) = *part;
	vec_sort(&parts, by_stack);
	vec_for_each(part, &parts) {
		if (count && parts.items[count - 1].stack == part->stack)
			parts.items[count - 1].share += part->share;
		else
			parts.items[count++] = *part;
	}
	parts.len = count;
	vec_sort(&parts, by_share);
	for (size_t i = 0; i < count && i < SHOWN_STACKS; i++)
		print_stack(page, site, &parts.items[i]);
}
