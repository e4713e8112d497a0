/* Adds a service's intervals up by endpoint, within fixed bounds. */
#pragma once

#include "profile/results/service.h"

void service_endpoints_add(const struct services *services, struct service *service,
			   const struct endpoint *of_interval);
/* Those that have had no request since then, on the clock of services.seconds. */
void service_endpoints_forget(struct service *service, double since_s);
