#include "render/sections/sections.h"

#include <sys/param.h>

#include "profile/stacks.h"
#include "util/units.h"

#define MAX_REMARKS 12
#define MAX_CHECKS 4

static size_t print_caveats(const struct page *page, size_t max)
{
	const struct requests *requests = &page->profile->requests;

	for (size_t i = 0; i < requests->caveats.len && i < max; i++)
		page_styled(page, "Caveat", STYLE_WARNING, 3, "%s",
			    text_or_empty(requests->caveats.items[i].text));
	return MIN(requests->caveats.len, max);
}

static size_t print_notes(const struct page *page, size_t max)
{
	const struct profile *profile = page->profile;

	for (size_t i = 0; i < profile->notes.len && i < max; i++)
		page_paragraph(page, "Note", 5, "%s", text_or_empty(profile->notes.items[i]));
	return MIN(profile->notes.len, max);
}

void section_caveats(const struct page *page)
{
	print_caveats(page, MAX_REMARKS);
}

void section_notes(const struct page *page)
{
	print_notes(page, MAX_REMARKS);
}

static void print_remarks(const struct page *page)
{
	size_t shown = print_caveats(page, MAX_REMARKS);

	shown += print_notes(page, MAX_REMARKS - shown);
	page_left_out(page, page->profile->requests.caveats.len + page->profile->notes.len, shown,
		      "");
}

void section_failed_checks(const struct page *page)
{
	vec_for_each(check, &page->profile->checks)
		if (!check->ok)
			page_styled(page, "FAILED", STYLE_BAD, 2, "%s", text_or_empty(check->text));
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

static struct list list_lost(const struct profile *profile)
{
	struct list list = { 0 };

	for (size_t i = 0; i < profile->lost.len; i++)
		if (profile->lost.items[i].count)
			list_add(&list, "%s %s", figure_name(profile->lost.items[i].name).text,
				 figure_count(profile->lost.items[i].count).text);
	return list;
}

static void print_lost(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct list list = list_lost(profile);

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

static const char *describe_checks(const struct profile *profile)
{
	if (!profile->checks.len)
		return "Unchecked.";
	if (vec_find(check, &profile->checks, !check->ok))
		return "A check FAILED.";
	if (vec_find(check, &profile->checks, check->tolerance >= TELLING_TOLERANCE))
		return "Rough checks pass.";
	return "Checks pass.";
}

void section_trust(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct list lost = list_lost(profile);
	double overhead = profile->self_cost.target_overhead;
	struct figure cost = { "" };

	if (overhead >= 0)
		cost = figure_format(" Cost: ~%s of its CPU.", figure_share(overhead).text);
	page_paragraph(page, "Trust", 2, "%s%s%s%s%s", describe_checks(profile),
		       lost.shown ? " Lost: " : "", lost.text,
		       lost.shown	   ? "."
		       : profile->lost.len ? " Nothing was lost."
					   : "",
		       cost.text);
}
