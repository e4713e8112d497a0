#include "render/views/views.h"

#include <math.h>

static void print_row(const struct page *page, const char *name, const char *const *cells)
{
	page_row(page, name, 24, (const int[]){ 11, 11, 14, 11, 11, 11 }, cells);
	fputc('\n', page->out);
}

void view_syscalls(const struct page *page)
{
	const struct profile *profile = page->profile;
	double requests = profile->requests.seen ? count_value(profile->requests.count) : NAN;
	bool off = profile->syscalls_mode == SYSCALLS_OFF;
	const char *reason = profile_why_unavailable(page->profile, "syscalls");

	page_title(page);
	if (reason) {
		page_paragraph(page, "Syscalls", 2, "unavailable: %s.", reason);
		return;
	}
	if (!profile->syscalls.len) {
		fputs(off ? "Syscall counting was off; --syscalls exact turns it on.\n"
			  : "No syscalls were seen.\n",
		      page->out);
		return;
	}
	print_row(page, "syscall",
		  CELLS("calls", "per second", page_per_unit(page).text, "errors", "total time",
			"mean time"));
	for (size_t i = 0; i < profile->syscalls.len; i++) {
		const struct syscall_total *call = &profile->syscalls.items[i];
		double count = count_value(call->count);

		print_row(page, figure_name(call->name).text,
			  CELLS(figure_number(count).text,
				figure_number(count / profile->window.seconds).text,
				isnan(requests) ? "-" : figure_number(count / requests).text,
				figure_count(call->errors).text, figure_s(call->total_s).text,
				figure_s(call->total_s / count).text));
	}
	fputs("\nTimes include sleeping in the call, also when the thread was idle.\n", page->out);
	if (profile->syscalls_mode == SYSCALLS_SAMPLED)
		fputs("These are estimates from a sample; --syscalls exact counts each call.\n",
		      page->out);
}
