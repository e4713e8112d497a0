/* Budgets such as requests.demand_ms<2: read once, and held against any number of profiles. */
#pragma once

#include "profile/keys/key.h"
#include "profile/results/gate.h"

#define BUDGETS_MAX 1000

struct budget_rule {
	struct key key;
	const char *relation; /* "<", "<=", ">" or ">=" */
	double limit;	      /* in the key's unit */
};

typedef VEC(struct budget_rule) budget_list;

/* Adds one. The error does not say where the text came from. */
int budget_parse(const char *text, budget_list *budgets, struct error *err);
/* Adds those of a file's contents, which must have one. `name` is for errors. */
int budget_parse_file(const char *name, const char *data, size_t size, budget_list *budgets,
		      struct error *err);
void budgets_free(budget_list *budgets);

/* Adds a result for each, in order. They point into `budgets`. */
void budgets_evaluate(const budget_list *budgets, const struct profile *profile,
		      struct gate_report *report);
