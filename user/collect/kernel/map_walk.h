#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>

/* Returns true to have the entry deleted. */
typedef bool (*map_visitor)(const void *key, const void *value, void *context);

/* Visits each entry of a hash map, which the kernel side may be changing meanwhile. */
void map_walk(const struct bpf_map *map, map_visitor visit, void *context);
size_t map_count(const struct bpf_map *map);
