/* The requests that a profile is narrowed to. */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

struct narrowing {
	const char *endpoint; /* its name, or a part that only it has; NULL for all */
	bool slow;
};

struct cohort {
	const struct profile *whole;
	const char *name; /* of the endpoints; NULL for all */
	bool slow;
	/* The rest of the same endpoints' requests, in place of the slow ones. */
	bool inverted;
};

/* Fails, with what there is to choose from, unless the profile can tell them. */
int cohort_choose(const struct profile *whole, const struct narrowing *narrowing,
		  struct cohort *cohort, struct error *err);

bool cohort_has_endpoint(const struct cohort *cohort, const struct endpoint *endpoint);
bool cohort_has_stack(const struct cohort *cohort, const struct stack_request *request);

/* Fills the count, the histogram, the response times and the waits. The caller frees the lists. */
void cohort_requests(const struct cohort *cohort, struct requests *requests);

/* The same of one endpoint's requests. */
void cohort_requests_of(const struct cohort *cohort, const struct endpoint *endpoint,
			struct requests *requests);

/* NAN if no CPU sample tells. */
double cohort_cpu_s(const struct cohort *cohort);

/* What each of the endpoint's requests in it asks of the upstream; NAN if that is not known. */
struct upstream_use cohort_use(const struct cohort *cohort, const struct endpoint *endpoint,
			       const struct upstream *upstream);
