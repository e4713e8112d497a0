#include "collect/kernel/map_walk.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "util/alloc.h"

#define BATCH_ENTRIES 256

/* In batches: key by key, a walk starts over whenever the key that it stands on is deleted. */
size_t map_walk(const struct bpf_map *map, map_visitor visit, void *context)
{
	size_t key_size = bpf_map__key_size(map), value_size = bpf_map__value_size(map);
	AUTO_FREE char *keys = xcalloc(BATCH_ENTRIES, key_size);
	AUTO_FREE char *values = xcalloc(BATCH_ENTRIES, value_size);
	int fd = bpf_map__fd(map);
	__u32 position = 0;
	size_t total = 0;

	for (bool more = true; more;) {
		__u32 count = BATCH_ENTRIES;
		int result = bpf_map_lookup_batch(fd, total ? &position : NULL, &position, keys,
						  values, &count, NULL);

		if (result && result != -ENOENT)
			break;
		more = !result;
		total += count;
		for (size_t i = 0; visit && i < count; i++)
			if (visit(keys + i * key_size, values + i * value_size, context))
				bpf_map_delete_elem(fd, keys + i * key_size);
	}
	return total;
}
