#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>

/* Returns true to have the entry deleted. */
typedef bool (*map_visitor)(const void *key, const void *value, void *context);

/* Visits each entry of a hash map, which the kernel side may be changing. Returns their number. */
size_t map_walk(const struct bpf_map *map, map_visitor visit, void *context);
#define map_count(map) map_walk(map, NULL, NULL)
