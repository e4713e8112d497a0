#include "util/key_table.h"

#include <string.h>
#include <uthash.h>

#include "util/alloc.h"

#define FEWEST_SLOTS 64

static uint32_t *slot_of(const struct key_table *table, const void *key)
{
	unsigned int at;

	HASH_VALUE(key, table->key_size, at);
	for (;; at++) {
		uint32_t *slot = &table->slots[at & (table->slot_count - 1)];

		if (!*slot || !memcmp(key_table_at(table, *slot - 1), key, table->key_size))
			return slot;
	}
}

static void grow(struct key_table *table)
{
	free(table->slots);
	table->slot_count = table->slot_count ? 2 * table->slot_count : FEWEST_SLOTS;
	table->slots = xcalloc(table->slot_count, sizeof(*table->slots));
	for (size_t i = 0; i < table->keys.len; i++)
		*slot_of(table, key_table_at(table, i)) = i + 1;
}

uint32_t key_table_add(struct key_table *table, const void *key)
{
	if (4 * table->keys.len >= 3 * table->slot_count)
		grow(table);

	uint32_t *slot = slot_of(table, key);

	if (!*slot && table->keys.len < table->limit) {
		memcpy(any_vec_push(&table->keys, table->key_size), key, table->key_size);
		*slot = table->keys.len;
	}
	return *slot ? *slot - 1 : NO_INDEX;
}

uint32_t key_table_find(const struct key_table *table, const void *key)
{
	uint32_t slot = table->slot_count ? *slot_of(table, key) : 0;

	return slot ? slot - 1 : NO_INDEX;
}

void key_table_free(struct key_table *table)
{
	any_vec_free(&table->keys);
	free(table->slots);
	table->slots = NULL;
	table->slot_count = 0;
}
