/* The summary: the answer first, then as much of what is behind it as fits one small screen. */
#include "render/views/views.h"

#include <string.h>

#include "util/alloc.h"

#define SUMMARY_LINES 24
#define SUMMARY_COLUMNS 80
#define VERDICT_LINES 7
#define SOON_HOURS 72
#define MACHINE_VERDICT_LINES 4

static void print_answer(const struct page *page)
{
	page_title(page);
	page_verdict(page, page_is_machine(page) ? MACHINE_VERDICT_LINES : VERDICT_LINES,
		     page->profile->verdict.text ?: "unavailable");
}

static void print_figures(const struct page *page)
{
	fputc('\n', page->out);
	if (page_is_machine(page)) {
		section_ranking(page);
		return;
	}
	section_laws(page);
	fputc('\n', page->out);
}

static void print_functions(const struct page *page)
{
	enum verdict_kind kind = page->profile->verdict.kind;

	if (kind != VERDICT_IDLE)
		section_functions(page, kind == VERDICT_BLOCKED ? 1 : SUMMARY_FUNCTIONS);
}

static void print_leak(const struct page *page)
{
	if (page->profile->heap.leaks.len)
		section_allocations(page);
}

/* Unless the user asked for them, there is only a small sample. */
static void print_allocations(const struct page *page)
{
	if (!page->profile->heap.leaks.len && page->profile->heap.mode > HEAP_MODE_SAMPLED)
		section_allocations(page);
}

static void print_growth(const struct page *page)
{
	double hours = page->profile->memory.hours_to_limit;

	/* The findings know when a rise is only a warm-up, or a collected heap's. */
	if (hours == 0 ||
	    (hours > 0 && hours < SOON_HOURS &&
	     vec_find(finding, &page->profile->findings,
		      text_is(finding->id, "leak") || text_is(finding->id, "fragmentation"))))
		section_memory(page);
}

static void print_more(const struct page *page)
{
	size_t remarks = page->profile->notes.len + page->profile->requests.caveats.len;

	if (remarks > 1)
		page_line(page, "", "--view details has the rest, and %zu notes.", remarks);
	else
		page_line(page, "", "--view details has the rest.");
}

enum worth {
	ALWAYS,
	ALARMING,
	QUALIFYING, /* the figures mean something else without it */
	EXPLAINING,
	FURTHER,
	WORTHS
};

enum scope {
	ANY,
	ONE_TARGET, /* not the whole machine */
	ANSWERING,  /* and not hung: it would describe the time before */
};

/* In the order of the page. The lines go to those that are worth most.
 */
static const struct part {
	void (*print)(const struct page *page);
	enum worth worth;
	enum scope scope;
} parts[] = {
	{ print_answer, ALWAYS, ANY },
	{ section_findings, ALWAYS, ANY },
	{ print_figures, ALWAYS, ANY },
	{ section_backlog, EXPLAINING, ONE_TARGET },
	{ section_stalls, ALARMING, ONE_TARGET },
	{ section_request_time, EXPLAINING, ANSWERING },
	{ section_top_wait, FURTHER, ANSWERING },
	{ print_functions, EXPLAINING, ANSWERING },
	{ section_threads, FURTHER, ONE_TARGET },
	{ section_ports, FURTHER, ONE_TARGET },
	{ section_busiest, FURTHER, ANSWERING },
	{ print_leak, ALARMING, ONE_TARGET },
	{ print_growth, ALARMING, ONE_TARGET },
	{ print_allocations, QUALIFYING, ONE_TARGET },
	{ section_pauses, EXPLAINING, ONE_TARGET },
	{ section_alerts, ALARMING, ANY },
	{ section_failed_checks, ALARMING, ANY },
	{ section_caveats, QUALIFYING, ANY },
	{ section_notes, EXPLAINING, ANY },
	{ section_trust, ALWAYS, ANY },
	{ section_next, ALWAYS, ANY },
	{ section_doctor_step, QUALIFYING, ANY },
	{ print_more, ALWAYS, ANY },
};

static char *render(const struct page *page, const struct part *part)
{
	struct page narrow = *page;
	char *text = NULL;
	size_t size;

	narrow.columns = SUMMARY_COLUMNS;
	narrow.out = must(open_memstream(&text, &size));
	if (part->scope == ANY ||
	    (!page_is_machine(page) && !(part->scope == ANSWERING && page->profile->hang.seen)))
		part->print(&narrow);
	fclose(narrow.out);
	return must(text);
}

static int lines_of(const char *text)
{
	int lines = 0;

	for (; (text = strchr(text, '\n')); text++)
		lines++;
	return lines;
}

/* Its label begins a line, and its other lines are indented. */
static void drop_last_paragraph(char *text)
{
	char *start = text;

	for (char *end = text; (end = strchr(end, '\n')) && *++end;)
		if (*end != ' ')
			start = end;
	*start = '\0';
}

void view_summary(const struct page *page)
{
	char *texts[ARRAY_LEN(parts)];
	int left = SUMMARY_LINES;

	for (enum worth worth = 0; worth < WORTHS; worth++) {
		for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
			if (parts[i].worth != worth)
				continue;
			texts[i] = render(page, &parts[i]);
			while (worth != ALWAYS && *texts[i] && lines_of(texts[i]) > left)
				drop_last_paragraph(texts[i]);
			left -= lines_of(texts[i]);
		}
	}
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		fputs(texts[i], page->out);
		free(texts[i]);
	}
}
