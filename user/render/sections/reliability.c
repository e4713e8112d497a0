#include "render/sections/sections.h"

#include "profile/stacks.h"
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
			lines +=
				page_styled(page, "Caveat", STYLE_WARNING, 3, "%s",
					    text_or_empty(profile->requests.caveats.items[i].text));
		else
			lines += page_paragraph(page, "Note", 3, "%s",
						text_or_empty(profile->notes.items[i - caveats]));
	}
	page_left_out(page, count, i, "");
}

static void print_checks(const struct page *page)
{
	const struct profile *profile = page->profile;
	const char *no_cpu = profile_why_unavailable(page->profile, "checks.utilization");
	const char *no_flight = profile_why_unavailable(page->profile, "checks.littles_law");

	for (size_t i = 0; i < profile->checks.len && i < MAX_CHECKS; i++) {
		const struct check *check = &profile->checks.items[i];

		page_styled(page, check->ok ? "Check" : "FAILED",
			    check->ok ? STYLE_BOLD : STYLE_BAD, 2, "%s",
			    text_or_empty(check->text));
	}
	if (no_cpu)
		page_line(page, "Unchecked", "CPU time: %s.", no_cpu);
	if (no_flight && profile->requests.seen)
		page_line(page, "Unchecked", "The number in flight: %s.", no_flight);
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
		page_line(page, "Lost", "%s",
			  profile->lost.len ? "Nothing was lost." : "unavailable");
}

static void print_cost(const struct page *page)
{
	const struct profile *profile = page->profile;
	int64_t rss_bytes = profile->self_cost.rss_bytes;

	page_paragraph(
		page, "Cost", 2,
		"estimated addition to the target's CPU: %s; perfbpf's own CPU %s, memory %s%s",
		figure_share(profile->self_cost.target_overhead).text,
		figure_s(profile->self_cost.cpu_s).text,
		figure_number(count_value(rss_bytes) / BYTES_PER_MB).text,
		rss_bytes == UNKNOWN_COUNT ? "" : " MB");
}

void section_remarks(const struct page *page)
{
	print_remarks(page);
	print_lost(page);
}

void section_reliability(const struct page *page)
{
	print_remarks(page);
	print_checks(page);
	print_lost(page);
	print_cost(page);
}
