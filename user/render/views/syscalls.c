#include "render/views/views.h"

#include <math.h>

static void print_row(const struct page *page, const char *name, const char *const *cells)
{
	page_row(page, name, 20, (const int[]){ 18, 10, 12, 10, 10, 10 }, cells);
	fputc('\n', page->out);
}

static void print_call(const struct page *page, const struct syscall_total *call)
{
	const struct profile *profile = page->profile;
	double requests = profile->requests.seen ? count_value(profile->requests.count) : NAN;
	double count = count_value(call->count);
	bool sampled = profile->syscalls_mode == SYSCALLS_SAMPLED;
	struct figure calls = figure_estimate(sampled, count, figure_number);

	/* No burst saw it, but the scheduler's hooks saw threads wait in it. */
	if (sampled && count == 0) {
		calls = figure_format("<%s", figure_count(call->count_error).text);
		print_row(page, figure_name(call->name).text,
			  CELLS(call->count_error > 0 ? calls.text : "not seen", "-", "-", "-",
				figure_estimate(true, call->total_s, figure_s).text, "-"));
		return;
	}
	if (call->count_error > 0 && count > 0)
		calls = figure_format("%s ±%s", calls.text,
				      figure_share((double)call->count_error / count).text);
	print_row(
		page, figure_name(call->name).text,
		CELLS(calls.text,
		      figure_estimate(sampled, count / profile->window.seconds, figure_number).text,
		      isnan(requests)
			      ? "-"
			      : figure_estimate(sampled, count / requests, figure_number).text,
		      figure_estimate(sampled, count_value(call->errors), figure_number).text,
		      figure_estimate(sampled, call->total_s, figure_s).text,
		      figure_estimate(sampled, call->total_s / count, figure_s).text));
}

static const char *why_none(enum syscalls_mode mode)
{
	if (mode == SYSCALLS_OFF)
		return "Syscall counting was off; --syscalls exact turns it on.\n";
	if (mode == SYSCALLS_SAMPLED)
		return "The bursts saw no syscall, but can miss some; --syscalls exact counts "
		       "each.\n";
	return "No syscalls were seen.\n";
}

void view_syscalls(const struct page *page)
{
	const struct profile *profile = page->profile;
	bool sampled = profile->syscalls_mode == SYSCALLS_SAMPLED;
	const char *reason = profile_why_unavailable(page->profile, "syscalls");

	page_title(page);
	if (reason) {
		page_paragraph(page, "Syscalls", 2, "unavailable: %s.", reason);
		return;
	}
	if (!profile->syscalls.len) {
		fputs(why_none(profile->syscalls_mode), page->out);
		return;
	}
	print_row(page, "syscall",
		  CELLS("calls", "per second", page_per_unit(page).text, "errors", "total time",
			"mean time"));
	vec_for_each(call, &profile->syscalls)
		print_call(page, call);
	fputs("\nTimes include sleeping in the call, also when the thread was idle.\n", page->out);
	if (sampled)
		fputs("These are estimates from short bursts, with 95% error bars. A call that is "
		      "rare,\n"
		      "or comes in flurries, can be missing. --syscalls exact counts each call.\n",
		      page->out);
}
