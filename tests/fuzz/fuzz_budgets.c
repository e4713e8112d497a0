/* The input is a budgets file. What it holds is evaluated on a small profile, and printed. */
#include <math.h>
#include <string.h>

#include "analyze/check/budget.h"
#include "render/reports/reports.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void evaluate(const budget_list *budgets)
{
	AUTO_FCLOSE FILE *out = must(fopen("/dev/null", "w"));
	struct profile profile = { .syscalls_mode = SYSCALLS_EXACT, .heap.count = UNKNOWN_COUNT };
	struct gate_report report = { 0 };

	*vec_push(&profile.syscalls) =
		(struct syscall_total){ .name = "read", .count = 10, .errors = 1 };
	vec_push(&vec_push(&profile.processes)->threads)->name = "a.b";
	profile_lost(&profile, "samples", 3);
	budgets_evaluate(budgets, &profile, &report);
	vec_for_each(result, &report.budgets)
		if (!isfinite(result->limit) ||
		    !isnan(result->value) == (result->outcome == OUTCOME_UNMEASURED))
			abort();
	render_gate_text(&(struct page){ .out = out }, &report);
	render_gate_json(out, &report);
	gate_report_free(&report);
	profile_free(&profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	budget_list budgets = { 0 };
	struct error err;

	if (budget_parse_file("input", (const char *)data, size, &budgets, &err) == 0)
		evaluate(&budgets);
	else if (strchr(err.text, '\n'))
		abort();
	budgets_free(&budgets);
	return 0;
}
