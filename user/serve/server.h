/* Joins a collector that runs for ever, the table of services, and the HTTP routes. */
#pragma once

#include "collect/collect.h"
#include "serve/recorder/options.h"

#define DEFAULT_GRACE_S 300.0

struct serve_options {
	const char *listen;	/* NULL for the default */
	const char *token_file; /* NULL if anyone may ask */
	double grace_s;		/* for the series of a dead service; 0 for the default */
	bool follow;		/* a container or a cgroup, as a unit always is */
	bool endpoint_metrics;
	const char *version;
	struct record_options record;
};

struct server;

/* Listens, and starts to measure or to wait. What the options point to must outlive it. */
struct server *server_open(const struct serve_options *options,
			   const struct collect_options *collect, struct error *err);
/* "ADDR:PORT", with the port that it got. */
const char *server_address(const struct server *server);
/* Whether other machines can reach it, and need no token. */
bool server_is_exposed(const struct server *server);
/*
 * Works for up to a second, or until a signal is caught. 1 to go on, 0 if the target is gone and is
 * not followed.
 */
int server_step(struct server *server, struct error *err);
void server_close(struct server *server);
