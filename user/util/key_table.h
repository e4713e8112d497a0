/* Numbers keys of one size in order of arrival, at 8 bytes each beyond the key itself. */
#pragma once

#include <stdint.h>

#include "util/vec.h"

#define NO_INDEX UINT32_MAX

/* Keys are compared as bytes, so they must have no padding. */
struct key_table {
	size_t key_size;
	size_t limit; /* of the number of keys */
	struct any_vec keys;
	uint32_t *slots; /* an index plus 1, or 0 */
	size_t slot_count;
};

#define KEY_TABLE(type, most) ((struct key_table){ .key_size = sizeof(type), .limit = (most) })

/* The key's index; a new key gets the next one, or NO_INDEX if the table is at its limit. */
uint32_t key_table_add(struct key_table *table, const void *key);
/* NO_INDEX if the key is not there. */
uint32_t key_table_find(const struct key_table *table, const void *key);
void key_table_free(struct key_table *table);

static inline const void *key_table_at(const struct key_table *table, size_t index)
{
	return (const char *)table->keys.items + index * table->key_size;
}
