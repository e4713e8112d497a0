/* Address ranges that may nest or overlap, each of which stands for a numbered item. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/vec.h"

struct indexed_range {
	uint64_t start, end;
	uint64_t reach; /* the highest end among this range and those before it */
	size_t item;
};

typedef VEC(struct indexed_range) range_index;

void range_index_add(range_index *index, uint64_t start, uint64_t end, size_t item);
/* Call it once, between the last addition and the first search. */
void range_index_sort(range_index *index);
/* The highest item among the ranges that hold `address`. */
bool range_index_find(const range_index *index, uint64_t address, size_t *item);
