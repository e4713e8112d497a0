#include "runtimes/vm/cache.h"

#include <string.h>

#define MOST_BYTES (8U << 20)

static void *value_at(const struct cache *cache, size_t index)
{
	return (char *)cache->values.items + index * cache->value_size;
}

void *cache_find(const struct cache *cache, const void *key)
{
	uint32_t index = key_table_find(&cache->keys, key);

	return index == NO_INDEX ? NULL : value_at(cache, index);
}

void *cache_add(struct cache *cache, const void *key, const void *value, size_t owned_bytes)
{
	if (cache->owned_bytes + cache->values.len * (cache->keys.key_size + cache->value_size) >
	    MOST_BYTES)
		cache_free(cache);

	uint32_t index = key_table_add(&cache->keys, key);

	if (index == cache->values.len)
		any_vec_push(&cache->values, cache->value_size);
	else if (cache->release)
		cache->release(value_at(cache, index));
	cache->owned_bytes += owned_bytes;
	return memcpy(value_at(cache, index), value, cache->value_size);
}

void cache_free(struct cache *cache)
{
	for (size_t i = 0; cache->release && i < cache->values.len; i++)
		cache->release(value_at(cache, i));
	any_vec_free(&cache->values);
	key_table_free(&cache->keys);
	cache->owned_bytes = 0;
}
