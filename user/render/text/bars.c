#include "render/text/bars.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/alloc.h"
#include "util/escape.h"

#define FIGURES_COLUMNS 23 /* with the gap before the bar, and a margin after it */
#define LEAST_BAR_COLUMNS 3

const char *label_of_phase(int phase)
{
	static const char *const labels[PHASES] = {
		[WAIT_LOCK] = "waiting for a lock",
		[WAIT_DISK] = "waiting for the disk",
		[WAIT_NETWORK] = "waiting for the network",
		[WAIT_PIPE] = "waiting for a pipe",
		[WAIT_SLEEP] = "sleeping",
		[WAIT_CHILD] = "waiting for a child",
		[WAIT_PAGE_FAULT] = "in page faults",
		[WAIT_OTHER] = "in other waits",
		[PHASE_RUNTIME] = "waiting in the runtime",
		[PHASE_RUNNING] = "computing",
		[PHASE_RUNNABLE] = "waiting for a CPU",
		[PHASE_THROTTLED] = "out of CPU quota",
	};

	return labels[phase];
}

#define FEWEST_NAME_COLUMNS 16

static struct figure clipped(const char *text)
{
	return figure_clip(text, CAUSE_COLUMNS);
}

struct figure label_of_wait(const struct wait *wait)
{
	const char *object = construct_is_lock(wait->construct) ? "" : path_tail(wait->object);
	const char *function = text_or_empty(wait->function);
	const char *kind = wait->construct	? enum_name(construct_names, wait->construct)
			   : wait->on_condition ? "condition"
						: phase_name(wait_reason_of(wait));
	AUTO_FREE char *what = xasprintf("%s%s%.200s", wait_times_out(wait) ? "sleep" : kind,
					 *object ? " " : "", object);
	size_t taken = escaped_width(what) + strlen(" in ");
	struct figure place = figure_function_in(
		function, MAX(CAUSE_COLUMNS - MIN(taken, CAUSE_COLUMNS), FEWEST_NAME_COLUMNS));
	AUTO_FREE char *whole = xasprintf("%s%s%s", what, *function ? " in " : "", place.text);

	return clipped(*object && escaped_width(whole) > CAUSE_COLUMNS ? what : whole);
}

struct figure label_of_part(const struct profile *profile, const struct path_part *part)
{
	const struct wait *wait = wait_at(profile, part->wait);

	if (wait)
		return label_of_wait(wait);
	if (part->kind < PHASES)
		return clipped(label_of_phase(part->kind));
	return clipped(part->kind == PATH_QUEUED ? "queued in the socket"
						 : enum_name(phase_names, part->kind));
}

struct figure label_of_site(const char *function, const char *file, int64_t line)
{
	return figure_format("%.160s%s", figure_function_in(function, CAUSE_COLUMNS).text,
			     figure_place(file, line).text);
}

void print_bar(const struct page *page, const char *label, const char *cause, double ms,
	       double share)
{
	int room = MIN((int)page_columns(page), PAGE_COLUMNS) - LABEL_COLUMNS - FIGURES_COLUMNS;
	int columns = MIN(room - LEAST_BAR_COLUMNS, CAUSE_COLUMNS);
	int filled = (int)lround(fmin(fmax(share, 0), 1) * (room - columns));

	page_label(page, label, STYLE_BOLD);
	if ((int)escaped_width(cause) > columns) {
		page_wrap(page, cause, LABEL_COLUMNS, LABEL_COLUMNS);
		page_cell(page, "", LABEL_COLUMNS + columns);
	} else {
		page_cell(page, cause, -columns);
	}
	page_cells(page, (const int[]){ 9, 6 },
		   CELLS(figure_if(true, ms, figure_ms).text,
			 figure_if(true, share, figure_share).text));
	fputs(filled ? "  " : "  ▏", page->out);
	for (int i = 0; i < filled; i++)
		fputs("█", page->out);
	fputc('\n', page->out);
}
