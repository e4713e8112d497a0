/* The names of a connection's prepared statements. The one used longest ago makes room. */
#pragma once

#include "protocols/types.h"
#include "util/vec.h"

#define MOST_STATEMENTS 512

struct statement {
	uint64_t key;
	uint64_t last_use;
	char *name; /* NULL if it was cut */
};

/* All zeroes is an empty one. */
struct statements {
	VEC(struct statement) all;
	uint64_t uses;
};

/* Keeps a copy of the request's name. One that is UNNAMED_OLD_STATEMENT removes the key. */
void statements_put(struct statements *statements, uint64_t key, struct decoded_request request);
/* The name is valid until that key is replaced or removed. */
struct decoded_request statements_get(struct statements *statements, uint64_t key);
void statements_remove(struct statements *statements, uint64_t key);
void statements_free(struct statements *statements);
