#include "protocols/http2/hpack.h"

#include <nghttp2/nghttp2.h>

#include "util/alloc.h"

#define DEFAULT_TABLE_BYTES 4096
#define LARGEST_TABLE_BYTES 65536
#define MOST_FAILURES 8 /* each costs a new table */

/* No field has this name, and none is smaller, so the table holds all that the peer's does. */
#define PLACEHOLDER "?"
#define PLACEHOLDER_BYTES (32 + 1)

static bool inflate_fields(nghttp2_hd_inflater *inflater, struct piece fragment, bool ends_block,
			   hpack_field_fn *field, void *context)
{
	for (;;) {
		nghttp2_nv pair;
		int flags = 0;
		ssize_t used = nghttp2_hd_inflate_hd2(inflater, &pair, &flags, fragment.bytes,
						      fragment.length, ends_block);

		if (used < 0)
			return false;
		take(&fragment, used);
		if (flags & NGHTTP2_HD_INFLATE_EMIT && field) {
			struct piece name = { .bytes = pair.name, .length = pair.namelen };

			field(context, piece_is(name, PLACEHOLDER) ? piece_of("") : name,
			      (struct piece){ .bytes = pair.value, .length = pair.valuelen });
		}
		if (flags & NGHTTP2_HD_INFLATE_FINAL)
			return !nghttp2_hd_inflate_end_headers(inflater);
		if (!(flags & NGHTTP2_HD_INFLATE_EMIT) && !fragment.length)
			return true;
	}
}

static nghttp2_hd_inflater *create_inflater(bool empty)
{
	/* A literal to be indexed. The later ones share the name of the newest entry, number 62. */
	static const uint8_t first[] = { 0x40, 1, '?', 0 }, later[] = { 0x40 | 62, 0 };
	const int count = empty ? 0 : DEFAULT_TABLE_BYTES / PLACEHOLDER_BYTES;
	nghttp2_hd_inflater *inflater = NULL;

	nghttp2_hd_inflate_new(&inflater);
	/* The settings that allow a larger table may have gone unseen. */
	nghttp2_hd_inflate_change_table_size(must(inflater), LARGEST_TABLE_BYTES);
	for (int i = 0; i < count; i++) {
		struct piece entry = { .bytes = i ? later : first,
				       .length = i ? sizeof(later) : sizeof(first) };

		inflate_fields(inflater, entry, i == count - 1, NULL, NULL);
	}
	return inflater;
}

void hpack_read(struct hpack *hpack, struct piece fragment, bool ends_block, hpack_field_fn *field,
		void *context)
{
	bool usable = !hpack->skips_block && hpack->failures < MOST_FAILURES;

	if (usable && !hpack->inflater)
		hpack->inflater = create_inflater(hpack->starts_empty);
	if (usable && inflate_fields(hpack->inflater, fragment, ends_block, field, context))
		return;

	uint8_t failures = hpack->failures + usable;

	hpack_forget(hpack);
	hpack->failures = failures;
	hpack->skips_block = !ends_block;
	field(context, piece_of(""), piece_of(""));
}

void hpack_forget(struct hpack *hpack)
{
	if (hpack->inflater)
		nghttp2_hd_inflate_del(hpack->inflater);
	*hpack = (struct hpack){ 0 };
}
