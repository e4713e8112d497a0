/* The address of --listen. Names are never looked up. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "util/error.h"

#define DEFAULT_LISTEN "127.0.0.1:9477"

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

/* "IPV4:PORT", "[IPV6]:PORT", or ":PORT" and "localhost:PORT" for 127.0.0.1. */
int address_parse(const char *text, union address *address, struct error *err);
/* A new string, which address_parse() takes. */
char *address_text(const union address *address);
bool address_is_loopback(const union address *address);
/* Returns a listening socket, and replaces port 0 with the one that it got. */
int address_listen(union address *address, struct error *err);
