/* Which service a process counts under, and which services there is room for. */
#pragma once

#include "profile/results/service.h"

#define MAX_SERVICES 1000 /* and one more: */
#define OTHER_SERVICE "other"

/*
 * The service of the group's processes of that name, which is added if it is new. It may take the
 * place of one that was last seen before `start_s`; no other service changes its index.
 */
struct service *service_of(struct services *services, const struct group *group,
			   const char *process, double start_s);
/* Whether a container has a service yet. */
bool service_is_known(const struct services *services, const struct group *group);
/* Forgets the services, and the endpoints, that were last seen before `since_s`. */
void services_forget(struct services *services, double since_s);
