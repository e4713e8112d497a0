#include "render/views/views.h"

#include <math.h>

#include "profile/command.h"
#include "profile/stacks.h"
#include "render/text/table.h"

#define COMMAND_AT 28

static struct figure thousandths(double seconds)
{
	return figure_format("%.3f s", seconds);
}

COMPARISON(earliest_first, struct process,
	   ASCENDING(a->start_s, b->start_s) ?: ASCENDING(a->pid, b->pid))

static void print_commands(const struct page *page)
{
	struct table table = {
		.columns = { { .title = "pid", .width = 7 },
			     { .title = "start", .width = 9 },
			     { .title = "end", .width = 9 },
			     { .title = "command", REST_OF_LINE, .kind = COLUMN_TEXT } }
	};
	AUTO_VEC VEC(struct process) known = { 0 };

	vec_for_each(process, &page->profile->processes)
		if (*text_or_empty(process->command) && !isnan(process->start_s))
			*vec_push(&known) = *process;
	if (!known.len)
		return;
	vec_sort(&known, earliest_first);
	vec_for_each(process, &known) {
		AUTO_FREE char *command =
			command_label(process->command, page_columns(page) - COMMAND_AT - 1);

		table_add(&table,
			  CELLS(figure_id(process->pid, UNKNOWN_COUNT).text,
				thousandths(process->start_s).text,
				figure_if(true, process->end_s, thousandths).text, command));
	}
	fputc('\n', page->out);
	table_print(page, &table);
}

static void print_allocations(const struct page *page)
{
	const struct profile *profile = page->profile;
	struct table table = {
		.columns = { { .title = "process", 20, .kind = COLUMN_TEXT },
			     { .title = "pid", .width = 7 },
			     { .title = "allocations", .width = 12 },
			     { .title = "bytes", .width = 10 },
			     { .title = "live",
			       .width = profile->heap.mode == HEAP_MODE_LIVE ? 10 : 0 } }
	};
	size_t unknown = 0;

	vec_for_each(process, &profile->processes) {
		const struct process_heap *heap = &process->heap;
		bool estimated = heap->count_error > 0;

		unknown += heap->count == UNKNOWN_COUNT;
		if (heap->count == UNKNOWN_COUNT)
			continue;
		table_add(&table,
			  CELLS(figure_name(process->name).text,
				figure_id(process->pid, UNKNOWN_COUNT).text,
				figure_estimate(estimated, count_value(heap->count), figure_number)
					.text,
				figure_estimate(estimated, count_value(heap->bytes), figure_bytes)
					.text,
				figure_if(true, count_value(heap->live_bytes), figure_bytes).text));
	}
	if (!table.cells.len)
		return;
	fputc('\n', page->out);
	table_print(page, &table);
	if (unknown)
		page_text(page, "The allocations of %zu more are unavailable: %s.", unknown,
			  profile_why_unavailable(profile, "processes.heap")
				  ?: "no reason was saved");
}

void view_processes(const struct page *page)
{
	page_title(page);
	section_processes(page);
	fputc('\n', page->out);
	page_text(page, "U is of the cores that the row may use; X is requests a second, D the CPU "
			"time of one, and R its mean response time.");
	print_commands(page);
	if (page->profile->heap.mode > HEAP_MODE_OFF)
		print_allocations(page);
	section_remarks(page);
}
