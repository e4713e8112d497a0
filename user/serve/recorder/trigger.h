/* Decides which service has broken a budget, or has stayed close to one. */
#pragma once

#include "analyze/check/budget.h"
#include "profile/service.h"

/* What is remembered of one service. All zeroes is a new one. */
struct watch {
	VEC(double)
	close_s; /* for each budget, how long it has been at ALERT_UTILIZATION or more */
};

/* Fails for a key that a service's interval does not hold. */
int watch_check_rules(const budget_list *rules, struct error *err);
/*
 * Takes service->recent, which covers `seconds`. Returns why it should be recorded, as a clause for
 * the caller to free, or NULL.
 */
char *watch_judge(struct watch *watch, const budget_list *rules, const struct service *service,
		  double seconds, double patience_s);
void watch_free(struct watch *watch);
