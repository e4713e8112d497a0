#include "render/views/views.h"

#include <math.h>

#include "render/text/table.h"

static void add_call(const struct page *page, struct table *table, const struct syscall_total *call)
{
	const struct profile *profile = page->profile;
	double requests = profile->requests.seen ? count_value(profile->requests.count) : NAN;
	double count = count_value(call->count);
	bool sampled = profile->syscalls_mode == SYSCALLS_SAMPLED;
	struct figure calls = figure_estimate(sampled, count, figure_number);

	/* No burst saw it, but the scheduler's hooks saw threads wait in it. */
	if (sampled && count == 0) {
		calls = figure_format("<%s", figure_count(call->count_error).text);
		table_add(table,
			  CELLS(figure_name(call->name).text,
				call->count_error > 0 ? calls.text : "not seen", "-", "-", "-",
				figure_estimate(true, call->total_s, figure_s).text, "-"));
		return;
	}
	if (call->count_error > 0 && count > 0)
		calls = figure_format("%s ±%s", calls.text,
				      figure_share((double)call->count_error / count).text);
	table_add(
		table,
		CELLS(figure_name(call->name).text, calls.text,
		      figure_estimate(sampled, count / profile->window.seconds, figure_number).text,
		      isnan(requests)
			      ? "-"
			      : figure_estimate(sampled, count / requests, figure_number).text,
		      figure_estimate(sampled, count_value(call->errors), figure_number).text,
		      figure_estimate(sampled, call->total_s, figure_s).text,
		      count > 0 ? figure_estimate(sampled, call->total_s / count, figure_s).text
				: "-"));
}

static const char *why_none(enum syscalls_mode mode)
{
	if (mode == SYSCALLS_OFF)
		return "Syscall counting was off; --syscalls exact turns it on.";
	if (mode == SYSCALLS_SAMPLED)
		return "The bursts saw no syscall, but can miss some; --syscalls exact counts "
		       "each.";
	return "No syscalls were seen.";
}

void view_syscalls(const struct page *page)
{
	const struct profile *profile = page->profile;
	bool sampled = profile->syscalls_mode == SYSCALLS_SAMPLED;
	const char *reason = profile_why_unavailable(page->profile, "syscalls");
	struct figure per_unit = page_per_unit(page);
	struct table table = { .columns = { { .title = "syscall", 20, COLUMN_TEXT },
					    { .title = "calls", 18 },
					    { .title = "per second", 10 },
					    { .title = per_unit.text, 12 },
					    { .title = "errors", 10 },
					    { .title = "total time", 10 },
					    { .title = "mean time", 10 } } };

	page_title(page);
	if (reason) {
		page_paragraph(page, "Syscalls", 2, "unavailable: %s.", reason);
		return;
	}
	if (!profile->syscalls.len) {
		page_text(page, "%s", why_none(profile->syscalls_mode));
		return;
	}
	vec_for_each(call, &profile->syscalls)
		add_call(page, &table, call);
	table_print(page, &table);
	fputc('\n', page->out);
	page_text(page, "Times include sleeping in the call, also when the thread was idle.");
	if (sampled)
		page_text(page, "These are estimates from short bursts, with 95%% error bars. A "
				"call that is rare, or comes in flurries, can be missing. "
				"--syscalls exact counts each call.");
}
