/* What still waits, and when service paused. */
#include "render/sections/sections.h"

#include "profile/backlog.h"

static void add_count(struct list *list, int64_t count, const char *what)
{
	if (count > 0)
		list_add(list, "%s %s", figure_count(count).text, what);
}

void section_backlog(const struct page *page)
{
	const struct backlog *backlog = &page->profile->backlog;
	struct open_requests open = backlog_open(backlog);
	struct list list = { 0 };

	if (open.old <= 0)
		return;
	add_count(&list, backlog->unaccepted.count, "unaccepted");
	add_count(&list, backlog->unread.count, "unread");
	add_count(&list, backlog->held.count, "held by threads");
	add_count(&list, backlog->parked.count, "parked");
	page_line(page, "Open", "%s; the oldest for %s", list.text, figure_s(open.oldest_s).text);
}

void section_stalls(const struct page *page)
{
	const struct profile *profile = page->profile;
	const struct stall *longest = profile->stalls.items;

	if (profile->stalls.len > (size_t)profile->hang.seen)
		page_styled(page, "Stalls", STYLE_WARNING, 1,
			    "%zu, %s in all; the longest %s, at %.1f s", profile->stalls.len,
			    figure_ms(vec_sum(stall, &profile->stalls, stall->ms)).text,
			    figure_ms(longest->ms).text, longest->at_s);
}
