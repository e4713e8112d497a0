/* Questions about endpoints. */
#pragma once

#include "profile/profile.h"

#define MANY_ROUND_TRIPS 4.5 /* for each request, to one upstream with one statement */

/* NULL for NO_ENDPOINT. */
const struct endpoint *endpoint_at(const struct profile *profile, int64_t index);

/* False for the two rows that have only CPU time. */
bool endpoint_has_requests(const struct endpoint *endpoint);

/* The time for which its requests held the server: theirs from the first read on, summed. */
double endpoint_busy_ms(const struct endpoint *endpoint);
double endpoints_busy_ms(const struct profile *profile);

/* Whether a second endpoint has enough of the requests, or of their time, to compare them. */
bool endpoints_differ(const struct profile *profile);

#define UNSURE_RATIO 0.1 /* beyond it, a report says so */

/* The CPU time that was for requests, without it being known for which, over that which was. */
double endpoints_unknown_ratio(const struct profile *profile);
/* The endpoints' own CPU time and stacks then say little. */
bool endpoints_are_mostly_unknown(const struct profile *profile);

/* They take far longer in all than the request does, so they run side by side. */
bool upstream_calls_overlap(const struct endpoint *endpoint, const struct upstream *upstream);

/* "PostgreSQL", or the peer if its protocol does not tell. */
const char *upstream_title(const struct upstream *upstream);
/* "query" or "call"; "queries" or "calls". */
const char *upstream_unit(const struct upstream *upstream, double count);
