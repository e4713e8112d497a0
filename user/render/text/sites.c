#include "render/text/sites.h"

#include "profile/stacks.h"
#include "render/text/bars.h"
#include "render/text/figure.h"
#include "util/alloc.h"
#include "util/escape.h"

#define SHOWN_STACKS 2
#define SHOWN_CALLERS 5
#define MAX_WRAPPER_DEPTH 16
#define MIN_NAME_COLUMNS 8

struct ranker {
	double (*key)(const struct heap_site *site);
};

static int largest_first(const void *left, const void *right, void *context)
{
	const struct heap_site *a = *(const struct heap_site *const *)left;
	const struct heap_site *b = *(const struct heap_site *const *)right;
	const struct ranker *ranker = context;
	int order = DESCENDING(ranker->key(a), ranker->key(b));

	return order ? order : ASCENDING(a, b);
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

void sites_row(const struct page *page, const int widths[SITE_CELLS],
	       const char *const cells[SITE_CELLS], const char *name)
{
	AUTO_FREE char *shown = NULL;
	int room = PAGE_COLUMNS - 2;

	for (int i = 0; i < SITE_CELLS; i++) {
		int width = (int)escaped_width(cells[i]);

		if (!widths[i])
			continue;
		fputc(' ', page->out);
		page_cell(page, cells[i], widths[i]);
		room -= 1 + (width > widths[i] ? width : widths[i]);
	}
	shown = escaped_clip(name, room > MIN_NAME_COLUMNS ? room : MIN_NAME_COLUMNS);
	fprintf(page->out, "%s%s\n", *shown ? "  " : "", shown);
}

void sites_left_out(const struct page *page, size_t count)
{
	if (count > SITE_ROWS)
		page_paragraph(page, "", STYLE_BOLD, 1, "%zu more: --json has them all.",
			       count - SITE_ROWS);
}

/* The depth of the site's caller; 0 if the stack does not show the site. */
static size_t caller_depth(const struct profile *profile, const struct stack *stack,
			   const struct heap_site *site)
{
	for (size_t depth = 0; depth < stack->frames.len && depth < MAX_WRAPPER_DEPTH; depth++)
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
	char text[SHOWN_CALLERS * (sizeof(struct cause_label) + sizeof(" < "))] = "";
	int len = 0;

	for (depth = first; depth < stack->frames.len && depth < first + SHOWN_CALLERS; depth++) {
		const struct frame *frame = stack_frame(page->profile, stack, depth);

		len += snprintf(text + len, sizeof(text) - len, "%s%s", len ? " < " : "",
				label_of_site(frame->function, frame->file,
					      depth == first ? frame->line : 0)
					.text);
	}
	if (len)
		page_paragraph(page, "  from", STYLE_BOLD, 2, "%-5s %s%s",
			       figure_share(part->share).text, text,
			       depth < stack->frames.len ? " < ..." : "");
}

void sites_stacks(const struct page *page, const struct heap_site *site)
{
	for (size_t i = 0; i < site->stacks.len && i < SHOWN_STACKS; i++)
		print_stack(page, site, &site->stacks.items[i]);
}
