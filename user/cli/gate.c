#include "cli/gate.h"

#include <math.h>

#include "cli/console.h"
#include "profile/file/load.h"
#include "render/reports/reports.h"
#include "util/alloc.h"
#include "util/input.h"

#define BUDGETS_FILE_MAX_MB 1

static int read_budgets(const struct gate_options *options, budget_list *budgets, struct error *err)
{
	struct error cause;

	vec_for_each(path, &options->files) {
		size_t size;
		AUTO_FREE char *data = input_read(*path, BUDGETS_FILE_MAX_MB, &size, err);

		if (!data || budget_parse_file(input_name(*path), data, size, budgets, err) < 0)
			return -1;
	}
	vec_for_each(text, &options->budgets)
		if (budget_parse(*text, budgets, &cause) < 0)
			return fail(err, ERROR_USAGE, "--budget: %s", cause.text);
	return 0;
}

static int read_baseline(const struct gate_options *options, struct gate *gate, struct error *err)
{
	AUTO_PROFILE struct profile profile = { 0 };

	if (!options->baseline && !isnan(options->tolerance))
		return fail(err, ERROR_USAGE,
			    "--tolerance applies only to --baseline. Add one, or leave it out.");
	if (!options->baseline)
		return 0;
	if (profile_load(options->baseline, &profile, err) < 0)
		return -1;
	gate->has_baseline = true;
	gate->baseline = run_costs_of(&profile);
	gate->tolerance = isnan(options->tolerance) ? DEFAULT_TOLERANCE : options->tolerance;
	return 0;
}

int gate_open(const struct gate_options *options, struct gate *gate, struct error *err)
{
	*gate = (struct gate){ 0 };
	if (read_budgets(options, &gate->budgets, err) == 0 &&
	    read_baseline(options, gate, err) == 0)
		return 0;
	gate_free(gate);
	return -1;
}

void gate_free(struct gate *gate)
{
	budgets_free(&gate->budgets);
}

bool gate_is_empty(const struct gate *gate)
{
	return !gate->budgets.len && !gate->has_baseline;
}

static int status_of(const struct gate_report *report, struct error *err)
{
	enum outcome overall = gate_tally(report).overall;

	if (overall != OUTCOME_UNMEASURED)
		return overall == OUTCOME_BROKEN ? STATUS_BROKEN : 0;
	vec_for_each(result, &report->budgets)
		if (result->outcome == OUTCOME_UNMEASURED)
			return fail(err, ERROR_USAGE,
				    "cannot check %s, which was not measured: %s.", result->key,
				    result->note);
	vec_for_each(result, &report->baseline)
		if (result->outcome == OUTCOME_UNMEASURED)
			return fail(err, ERROR_USAGE, "cannot compare %s: %s.", result->name,
				    result->note);
	return fail(err, ERROR_USAGE,
		    "nothing could be compared with the baseline. Take both profiles with "
		    "--heap exact or --syscalls exact.");
}

int gate_apply(const struct gate *gate, const struct profile *profile, FILE *out, bool json,
	       struct error *err)
{
	const struct page page = console_page(out);
	struct run_costs costs = run_costs_of(profile);
	struct gate_report report = { 0 };
	int status;

	budgets_evaluate(&gate->budgets, profile, &report);
	if (gate->has_baseline)
		baseline_compare(&gate->baseline, &costs, gate->tolerance, &report);
	if (json)
		render_gate_json(out, &report);
	else
		render_gate_text(&page, &report);
	status = console_flush(err) < 0 ? -1 : status_of(&report, err);
	gate_report_free(&report);
	return status;
}
