/*
 * Decodes one side's header blocks, also from the middle of a connection. Indexes count from the
 * newest entry, so a table that starts full of placeholders numbers every later entry rightly.
 */
#pragma once

#include "protocols/piece.h"

struct nghttp2_hd_inflater;

/* All zeroes is one that knows nothing of the peer's table. */
struct hpack {
	struct nghttp2_hd_inflater *inflater;
	bool starts_empty;
	bool skips_block; /* the rest of one that failed */
	uint8_t failures;
};

/* `name` is empty if the field, or its name, is in an entry that was never seen. */
typedef void hpack_field_fn(void *context, struct piece name, struct piece value);

/* A fragment that cannot be decoded is told as one field that was never seen. */
void hpack_read(struct hpack *hpack, struct piece fragment, bool ends_block, hpack_field_fn *field,
		void *context);
/* Frees it, and leaves it knowing nothing. */
void hpack_forget(struct hpack *hpack);
