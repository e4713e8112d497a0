/* What has been read of a runtime's code, by a key that changes if that code is replaced. */
#pragma once

#include "util/key_table.h"

struct cache {
	struct key_table keys;
	struct any_vec values;
	size_t value_size;
	size_t owned_bytes; /* what the values point to */
	void (*release)(void *value);
};

/* `free_value` may be NULL. Keys must have no padding. */
#define CACHE(key_type, value_type, free_value)                                                    \
	((struct cache){ .keys = KEY_TABLE(key_type, NO_INDEX),                                    \
			 .value_size = sizeof(value_type),                                         \
			 .release = (free_value) })

/* The value stays where it is until the next cache_add(). NULL if there is none. */
void *cache_find(const struct cache *cache, const void *key);
/* Copies the value, and takes over what it owns. A cache that has grown large is emptied first. */
void *cache_add(struct cache *cache, const void *key, const void *value, size_t owned_bytes)
	__attribute__((returns_nonnull));
void cache_free(struct cache *cache);
