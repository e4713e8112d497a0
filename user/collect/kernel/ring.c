#include "collect/kernel/ring.h"

#include <errno.h>
#include <string.h>

struct ring_buffer *ring_open(const struct bpf_map *map, ring_buffer_sample_fn on_record,
			      void *context, struct error *err)
{
	struct ring_buffer *ring = ring_buffer__new(bpf_map__fd(map), on_record, context, NULL);

	if (!ring)
		fail(err, ERROR_CANNOT_PROFILE,
		     "cannot map the ring buffer: %s. Run with -v for libbpf's reason.",
		     strerror(errno));
	return ring;
}
