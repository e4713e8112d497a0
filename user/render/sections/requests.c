/* The off-CPU report's requests: the mean, the slowest 1%, and the slowest ten. */
#include "render/sections/sections.h"

#include <math.h>

#include "profile/stacks.h"
#include "profile/waits.h"
#include "render/text/bars.h"
#include "render/text/table.h"
#include "util/alloc.h"
#include "util/escape.h"

#define MAX_PARTS 6
#define MIN_PART_SHARE 0.01
#define MAX_SLOWEST 10
#define SPLIT_PARTS 3
#define MIN_SPLIT_SHARE 0.05
#define PEER_COLUMNS 22
#define PEER_PAGE_COLUMNS 80 /* a narrower page has better uses for the room */
#define SPLIT_COLUMNS 47

static void print_path(const struct page *page, const char *label, const struct request_path *path)
{
	if (!path->parts.len)
		return;
	fputc('\n', page->out);
	page_paragraph(page, label, 2, "%s over %s %s%s; top cause: %s, %s",
		       figure_ms(path->response_ms).text, figure_count(path->count).text,
		       unit_name(page->profile), path->count == 1 ? "" : "s",
		       label_of_part(page->profile, &path->cause).text,
		       figure_share(path->cause.ms / path->response_ms).text);
	for (size_t i = 0; i < path->parts.len && i < MAX_PARTS; i++) {
		const struct path_part *part = &path->parts.items[i];
		double share = part->ms / path->response_ms;

		if (share >= MIN_PART_SHARE)
			print_bar(page, "", label_of_part(page->profile, part).text, part->ms,
				  share);
	}
}

void section_paths(const struct page *page)
{
	print_path(page, "Mean", &page->profile->requests.path.mean);
	print_path(page, "Slowest 1%", &page->profile->requests.path.tail);
}

/* A phase takes the name of a wait that makes up most of it. */
static struct figure name_phase(const struct profile *profile, const struct slow_request *slow,
				int phase, double ms)
{
	struct path_part named = { phase, NO_WAIT, ms };

	vec_for_each(part, &slow->waits) {
		const struct wait *wait = wait_at(profile, part->wait);

		if (wait && (int)wait_reason_of(wait) == phase &&
		    2 * (part->queued_ms + part->served_ms) > ms)
			named.wait = part->wait;
	}
	return label_of_part(profile, &named);
}

static void add_slow(const struct page *page, struct table *table, const struct slow_request *slow)
{
	double ms[PHASES], queued_ms = 0;
	struct list split = { 0 };

	for (int phase = 0; phase < PHASES; phase++) {
		ms[phase] = fmax(slow->queued_ms[phase], 0) + fmax(slow->served_ms[phase], 0);
		queued_ms += fmax(slow->queued_ms[phase], 0);
	}
	for (int i = 0; i < SPLIT_PARTS; i++) {
		int longest = 0;

		for (int phase = 0; phase < PHASES; phase++)
			if (ms[phase] > ms[longest])
				longest = phase;
		if (!(ms[longest] / slow->response_ms >= MIN_SPLIT_SHARE))
			break;

		AUTO_FREE char *part =
			xasprintf("%s %s", figure_share(ms[longest] / slow->response_ms).text,
				  name_phase(page->profile, slow, longest, ms[longest]).text);

		if (i && escaped_width(split.text) + escaped_width(part) + 2 > SPLIT_COLUMNS)
			break;
		list_add(&split, "%s", part);
		ms[longest] = 0;
	}
	table_add(table,
		  CELLS(figure_ms(slow->response_ms).text, figure_format("%.3f s", slow->at_s).text,
			*text_or_empty(slow->peer) ? slow->peer : "-",
			split.shown ? figure_share(queued_ms / slow->response_ms).text : "-",
			split.shown ? split.text : "unavailable"));
}

void section_slowest(const struct page *page)
{
	const struct requests *requests = &page->profile->requests;
	bool narrow = page_columns(page) < PEER_PAGE_COLUMNS;
	struct table table = {
		.columns = { { .title = "Slowest  ", 9 },
			     { .title = "came at", 10 },
			     { .title = "from", narrow ? 0 : PEER_COLUMNS, COLUMN_TEXT },
			     { .title = "queued", 6 },
			     { .title = "where its time went", SPLIT_COLUMNS, COLUMN_TEXT } }
	};

	if (!requests->slowest.len)
		return;
	fputc('\n', page->out);
	for (size_t i = 0; i < requests->slowest.len && i < MAX_SLOWEST; i++)
		add_slow(page, &table, &requests->slowest.items[i]);
	table_print(page, &table);
}
