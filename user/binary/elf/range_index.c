#include "binary/elf/range_index.h"

#include <sys/param.h>

#include "util/bisect.h"

#define SCAN_LIMIT 65536

void range_index_add(range_index *index, uint64_t start, uint64_t end, size_t item)
{
	if (start < end)
		*vec_push(index) =
			(struct indexed_range){ .start = start, .end = end, .item = item };
}

COMPARISON(by_start, struct indexed_range, ASCENDING(a->start, b->start))

void range_index_sort(range_index *index)
{
	uint64_t reach = 0;

	vec_sort(index, by_start);
	vec_for_each(range, index)
		range->reach = reach = MAX(reach, range->end);
}

bool range_index_find(const range_index *index, uint64_t address, size_t *item)
{
	size_t end = bisect(i, index->len, index->items[i].start <= address);
	bool found = false;

	for (size_t i = end; i > 0 && end - i < SCAN_LIMIT; i--) {
		const struct indexed_range *range = &index->items[i - 1];

		if (range->reach <= address)
			break;
		if (address < range->end && (!found || range->item > *item)) {
			*item = range->item;
			found = true;
		}
	}
	return found;
}
