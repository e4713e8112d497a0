/* Adds intervals up by service, within fixed bounds. */
#pragma once

#include "serve/services/table.h"

/* Also forgets the services that no interval has had for `grace_s`. Moves them in memory. */
void services_add(struct services *services, const struct profile *interval, double grace_s);
/* The next interval comes from a new collector, whose losses count from 0. */
void services_change_collector(struct services *services);
void services_free(struct services *services);
