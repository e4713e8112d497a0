#pragma once

#include <bpf/libbpf.h>

#include "util/error.h"

/* The reader of a ring buffer that a profile cannot do without. */
struct ring_buffer *ring_open(const struct bpf_map *map, ring_buffer_sample_fn on_record,
			      void *context, struct error *err);
