/* The figures of each endpoint. */
#pragma once

#include "profile/profile.h"

/* X, D, the share of the CPU, and where the time goes. */
void derive_endpoints(struct profile *profile);

/* The last of those, of one. */
void derive_endpoint_times(const struct profile *profile, struct endpoint *endpoint);

/* What would come of doubling each one's traffic. Needs the final ceiling. */
void derive_doubling(struct profile *profile);

/* One call that an endpoint makes over and over, each time waiting for the reply. */
struct repeated_call {
	const struct endpoint *endpoint;
	const struct upstream *upstream;
	double ms_per_request; /* its waits, and the computing beneath its line */
	double cost; /* the share of all requests' time in the server that one call would save */
};

/* The endpoint's costliest; it has no upstream if there is none. */
struct repeated_call repeated_call_of(const struct profile *profile,
				      const struct endpoint *endpoint);
struct repeated_call repeated_call_worst(const struct profile *profile);

/* "sends PostgreSQL 41 queries each", and then ", from order_list (shop.py:88)" if that is known.
 */
const char *say_repeated_call(struct profile *profile, const struct upstream *upstream);
