/* Which code lies where in one process. */
#pragma once

#include "binary/module.h"

struct code_range {
	uint64_t start, end, file_offset;
	struct module *module; /* not owned; NULL for anonymous code */
};

/* All zeroes is an empty one. */
struct address_space {
	VEC(struct code_range) ranges; /* ascending, and disjoint */
};

/* Replaces whatever the range overlaps. */
void address_space_map(struct address_space *space, const struct code_range *mapped);
void address_space_copy(struct address_space *copy, const struct address_space *space);
void address_space_free(struct address_space *space);
/* False if no executable mapping holds the address; `location` is then the bare address. */
bool address_space_locate(const struct address_space *space, uint64_t address,
			  struct code_location *location);
