/*
 * Learns which segments of one service's paths vary widely, and makes them {id}. That shows only
 * with time, so a route is known by a number, and gets its name when a report is made.
 */
#pragma once

#include <stdint.h>

#define NO_ROUTE UINT32_MAX

struct routes;

struct routes *routes_create(void) __attribute__((returns_nonnull));
void routes_free(struct routes *routes);

/*
 * Takes the name of a request that `is_route`. Numbers count up from 0. Paths that are already
 * known to share a name share one, so they stay few. NO_ROUTE if there are too many all the same.
 */
uint32_t routes_add(struct routes *routes, const char *name);

/* By all that has been learned so far: "GET /users/{id}". The caller frees it. */
char *routes_name(const struct routes *routes, uint32_t route) __attribute__((returns_nonnull));
