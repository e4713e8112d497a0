/* What the parts of HotSpot's reader share. */
#pragma once

#include "runtimes/hotspot/structs.h"
#include "runtimes/vm/cache.h"

#define MOST_CODE_HEAPS 4
#define FIRST_WITH_NEW_NUMBERS 20

struct code_heap {
	uint64_t start, end, map, segment_bits;
};

struct hotspot {
	struct hotspot_layout at;
	uint32_t major;
	struct code_heap heaps[MOST_CODE_HEAPS];
	uint64_t call_stub_return;
	struct cache methods, places;
};

static inline const struct hotspot_layout *layout_of(const struct vm *vm)
{
	return &((const struct hotspot *)vm->state)->at;
}

/* Numbers of one to five bytes, in which HotSpot keeps scopes, lines and fields. */
struct number_stream {
	const uint8_t *at, *end;
	bool skips_zero; /* as newer releases do */
};

/* Bytes that could not be read give an empty stream. */
static inline struct number_stream number_stream(const struct vm *vm, const uint8_t *bytes,
						 size_t size)
{
	return (struct number_stream){ bytes, bytes ? bytes + size : NULL,
				       ((const struct hotspot *)vm->state)->major >=
					       FIRST_WITH_NEW_NUMBERS };
}

static inline uint32_t next_number(struct number_stream *stream)
{
	const unsigned int first_to_go_on = 192, bits = 6, most_bytes = 5;
	uint32_t value = 0;

	for (unsigned int i = 0; i < most_bytes && stream->at < stream->end; i++) {
		uint32_t byte = *stream->at++;

		value += (byte - stream->skips_zero) << i * bits;
		if (byte < first_to_go_on)
			break;
	}
	return value;
}
