#include "profile/results/gate.h"

struct gate_tally gate_tally(const struct gate_report *report)
{
	struct gate_tally tally = { 0 };

	vec_for_each(result, &report->budgets)
		tally.of[result->outcome]++;
	vec_for_each(result, &report->baseline)
		tally.of[result->outcome]++;
	if (tally.of[OUTCOME_UNMEASURED] ||
	    tally.of[OUTCOME_SKIPPED] == report->budgets.len + report->baseline.len)
		tally.overall = OUTCOME_UNMEASURED;
	else
		tally.overall = tally.of[OUTCOME_BROKEN] ? OUTCOME_BROKEN : OUTCOME_OK;
	return tally;
}

void gate_report_free(struct gate_report *report)
{
	vec_for_each(result, &report->budgets)
		free(result->note);
	vec_for_each(result, &report->baseline)
		free(result->note);
	vec_free(&report->budgets);
	vec_free(&report->baseline);
}
