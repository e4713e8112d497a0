#include "render/views/views.h"

#include "profile/stacks.h"
#include "render/text/figure.h"
#include "util/units.h"

/* Caveats and notes share these lines, so that the summary stays on one screen. */
#define REMARK_LINES 6
#define MAX_CHECKS 4

static void print_remarks(const struct page *page)
{
	const struct profile *profile = page->profile;
	size_t caveats = profile->requests.caveats.len, count = caveats + profile->notes.len, i;
	int lines = 0;

	for (i = 0; i < count && lines < REMARK_LINES; i++) {
		if (i < caveats)
			lines += page_paragraph(
				page, "Caveat", STYLE_WARNING, 3, "%s",
				text_or_empty(profile->requests.caveats.items[i].text));
		else
			lines += page_paragraph(page, "Note", STYLE_BOLD, 3, "%s",
						text_or_empty(profile->notes.items[i - caveats]));
	}
	if (i < count)
		page_paragraph(page, "", STYLE_BOLD, 1, "%zu more: --json has them all.",
			       count - i);
}

static void print_checks(const struct page *page)
{
	const struct profile *profile = page->profile;
	const char *no_cpu = page_reason(page, "checks.utilization");
	const char *no_flight = page_reason(page, "checks.littles_law");

	for (size_t i = 0; i < profile->checks.len && i < MAX_CHECKS; i++) {
		const struct check *check = &profile->checks.items[i];

		page_paragraph(page, check->ok ? "Check" : "FAILED",
			       check->ok ? STYLE_BOLD : STYLE_BAD, 2, "%s",
			       text_or_empty(check->text));
	}
	if (no_cpu)
		page_paragraph(page, "Unchecked", STYLE_BOLD, 1, "CPU time: %s.", no_cpu);
	if (no_flight && profile->requests.seen)
		page_paragraph(page, "Unchecked", STYLE_BOLD, 1, "The number in flight: %s.",
			       no_flight);
}

static void print_lost(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct list list = { 0 };

	for (size_t i = 0; i < profile->lost.len; i++)
		if (profile->lost.items[i].count)
			list_add(&list, "%s %s", figure_name(profile->lost.items[i].name).text,
				 figure_count(profile->lost.items[i].count).text);
	if (list.shown)
		page_list(page, "Lost", &list);
	else
		page_paragraph(page, "Lost", STYLE_BOLD, 1, "%s",
			       profile->lost.len ? "Nothing was lost." : "unavailable");
}

static void print_cost(const struct page *page)
{
	const struct profile *profile = page->profile;
	int64_t rss_bytes = profile->self_cost.rss_bytes;

	page_paragraph(
		page, "Cost", STYLE_BOLD, 2,
		"estimated addition to the target's CPU: %s; perfbpf's own CPU %s, memory %s%s",
		figure_share(profile->self_cost.target_overhead).text,
		figure_s(profile->self_cost.cpu_s).text,
		figure_number(count_value(rss_bytes) / BYTES_PER_MB).text,
		rss_bytes == UNKNOWN_COUNT ? "" : " MB");
}

void summary_remarks(const struct page *page)
{
	print_remarks(page);
	print_lost(page);
}

void summary_trust(const struct page *page)
{
	print_remarks(page);
	print_checks(page);
	print_lost(page);
	print_cost(page);
}
