/* Sentences on what ails a server that still answers. Each is "" if there is nothing to say. */
#pragma once

#include "analyze/verdict/health.h"

/* The sum of the queues has grown throughout the window. */
bool requests_pile_up(const struct profile *profile);

/* Marks the stalls in which the target mostly waited for perfbpf to change its probes. */
void blame_own_stalls(struct profile *profile);

const char *say_overload(struct profile *profile);
const char *say_pool(struct profile *profile);
const char *say_stalls(struct profile *profile);
const char *say_slow_clients(struct profile *profile);

/* The share of the requests' time that went to stalls, and to clients that read slowly. */
double stalls_share(const struct profile *profile);
double slow_clients_share(const struct profile *profile);
