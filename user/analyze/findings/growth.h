/* What the rules about growing memory share. */
#pragma once

#include "analyze/findings/rule.h"

/* A finding whose cost and gain follow from how soon that growth reaches the limit. */
struct finding *growth_finding_add(struct profile *profile, const char *id, double bytes_per_s,
				   double max_cost, const char *text, const char *advice);
