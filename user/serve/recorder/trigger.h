/* Decides which service has broken a budget or reached a limit, or has stayed close. */
#pragma once

#include "analyze/check/budget.h"
#include "profile/results/service.h"

/* What is remembered of one service. All zeroes is a new one. */
struct trigger {
	/* For each budget and limit, how long it has been at ALERT_UTILIZATION or more. */
	VEC(double) close_s;
};

/* Fails for a key that a service's interval does not hold. */
int trigger_check_rules(const budget_list *rules, struct error *err);
/*
 * Takes service->recent, which covers `seconds`. Returns why it should be recorded, as a clause for
 * the caller to free, or NULL.
 */
char *trigger_judge(struct trigger *trigger, const budget_list *rules,
		    const struct service *service, double seconds, double patience_s);
