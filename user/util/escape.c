#include "util/escape.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <utf8proc.h>

#include "util/alloc.h"
#include "util/vec.h"

#define ELLIPSIS "..."

/* Characters that move the cursor, reorder text or hide it. */
static const struct {
	int32_t first, last;
} unsafe[] = {
	{ 0x00, 0x1f },	    { 0x7f, 0x9f },	{ 0x061c, 0x061c },
	{ 0x200b, 0x200f }, { 0x2028, 0x202e }, { 0x2060, 0x206f },
	{ 0xfeff, 0xfeff }, { 0xfff9, 0xfffb }, { 0xe0000, 0xe007f },
};

/* One character of the input, and how it is shown. */
struct glyph {
	size_t bytes, width;
	char shown[sizeof("\\U0010ffff")];
};

static bool is_unsafe(int32_t code)
{
	return array_find(range, unsafe, code >= range->first && code <= range->last);
}

static struct glyph next_glyph(const char *text)
{
	utf8proc_int32_t code;
	utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)text, -1, &code);
	struct glyph glyph = { .bytes = length > 0 ? length : 1 };

	if (length > 0 && !is_unsafe(code)) {
		memcpy(glyph.shown, text, glyph.bytes);
		/* A combining mark counts as a column, so that a width also bounds the bytes. */
		glyph.width = utf8proc_charwidth(code) ?: 1;
		return glyph;
	}
	if (glyph.bytes == 1) {
		snprintf(glyph.shown, sizeof(glyph.shown), "\\x%02x", (unsigned char)text[0]);
	} else if (code <= 0xffff) {
		snprintf(glyph.shown, sizeof(glyph.shown), "\\u%04x", code);
	} else {
		snprintf(glyph.shown, sizeof(glyph.shown), "\\U%08x", code);
	}
	glyph.width = strlen(glyph.shown);
	return glyph;
}

static void print_start(FILE *out, const char *text, size_t bytes)
{
	for (size_t at = 0; at < bytes;) {
		struct glyph glyph = next_glyph(text + at);

		fputs(glyph.shown, out);
		at += glyph.bytes;
	}
}

void print_escaped(FILE *out, const char *text)
{
	if (text)
		print_start(out, text, strlen(text));
}

size_t escaped_width(const char *text)
{
	size_t width = 0;

	while (text && *text) {
		struct glyph glyph = next_glyph(text);

		width += glyph.width;
		text += glyph.bytes;
	}
	return width;
}

size_t escaped_fit(const char *text, size_t columns)
{
	size_t bytes = 0;

	while (text && text[bytes]) {
		struct glyph glyph = next_glyph(text + bytes);

		if (glyph.width > columns)
			break;
		columns -= glyph.width;
		bytes += glyph.bytes;
	}
	return bytes;
}

char *escaped_clip(const char *text, size_t columns)
{
	char *clipped = NULL;
	size_t size;
	FILE *out = must(open_memstream(&clipped, &size));

	if (text && text[escaped_fit(text, columns)]) {
		size_t room = columns > strlen(ELLIPSIS) ? columns - strlen(ELLIPSIS) : 0;

		print_start(out, text, escaped_fit(text, room));
		fputs(ELLIPSIS, out);
	} else {
		print_escaped(out, text);
	}
	fclose(out);
	return must(clipped);
}
