/* Every pause in service with its cause, and where the threads are if the last has not ended. */
#include "render/views/views.h"

#include <inttypes.h>

#include "profile/stacks.h"
#include "render/text/stalls.h"

#define VERDICT_LINES 8
#define MAX_STALLS 30
#define MAX_THREADS 20
#define CAUSE_AT 33
#define THREAD_COLUMNS 26
#define PLACE_AT (THREAD_COLUMNS + 10)

static void print_stall(const struct page *page, const struct stall *stall)
{
	page_cells(page, (const int[]){ 9, 10, 9 },
		   CELLS(figure_format("%.2f s", stall->at_s).text,
			 figure_format("%s%s", stall->open ? "> " : "", figure_ms(stall->ms).text)
				 .text,
			 figure_count(stall->requests).text));
	fputs("  ", page->out);
	page_wrap(page, label_of_stall(page->profile, stall).text, CAUSE_AT, CAUSE_AT);
}

COMPARISON(earliest_first, struct stall, ASCENDING(a->at_s, b->at_s))

static void print_stalls(const struct page *page)
{
	const struct profile *profile = page->profile;
	AUTO_VEC VEC(struct stall) longest = { 0 };

	if (!profile->stalls.len) {
		page_line(
			page, "Stalls", "%s",
			*health_name(profile, &profile->verdict)
				? "No pause of 50 ms or more stood out from its ordinary requests."
				: "unavailable: take the profile again with this perfbpf.");
		return;
	}
	for (size_t i = 0; i < profile->stalls.len && i < MAX_STALLS; i++)
		*vec_push(&longest) = profile->stalls.items[i];
	vec_sort(&longest, earliest_first);
	page_cells(page, (const int[]){ 9, 10, 9 }, CELLS("at", "for", "requests"));
	fputs("  cause\n", page->out);
	vec_for_each(stall, &longest)
		print_stall(page, stall);
	page_left_out(page, profile->stalls.len, MAX_STALLS, ", all shorter");
}

static void print_threads(const struct page *page)
{
	const struct hang *hang = &page->profile->hang;

	if (!hang->seen || !hang->threads.len)
		return;
	fputc('\n', page->out);
	page_row(page, "thread", THREAD_COLUMNS, (const int[]){ 7 }, CELLS("for"));
	fputs("  where it is\n", page->out);
	for (size_t i = 0; i < hang->threads.len && i < MAX_THREADS; i++) {
		const struct thread_place *place = &hang->threads.items[i];

		page_row(page,
			 figure_format("%" PRId64 " %.64s", place->tid, text_or_empty(place->name))
				 .text,
			 THREAD_COLUMNS, (const int[]){ 7 },
			 CELLS(figure_if(true, place->seconds, figure_s).text));
		fputs("  ", page->out);
		page_wrap(page, label_of_place(page->profile, place).text, PLACE_AT, PLACE_AT);
	}
	page_left_out(page, hang->threads.len, MAX_THREADS, " threads");
}

void view_stalls(const struct page *page)
{
	page_title(page);
	page_verdict(page, VERDICT_LINES, page->profile->verdict.text ?: "unavailable");
	fputc('\n', page->out);
	section_backlog(page);
	print_stalls(page);
	print_threads(page);
	fputc('\n', page->out);
	section_remarks(page);
}
