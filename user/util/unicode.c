#include "util/unicode.h"

#include <string.h>
#include <utf8proc.h>

#include "util/alloc.h"

uint32_t unicode_next(const char **text)
{
	utf8proc_int32_t code;
	utf8proc_ssize_t length = utf8proc_iterate((const utf8proc_uint8_t *)*text, -1, &code);

	*text += length > 0 ? length : 1;
	return length > 0 ? (uint32_t)code : UNICODE_REPLACEMENT;
}

void unicode_truncate(char *text, size_t bytes)
{
	size_t fit = 0;

	for (const char *at = text; unicode_next(&at) && (size_t)(at - text) <= bytes;)
		fit = at - text;
	text[fit] = '\0';
}

static int32_t utf16_unit(const char *bytes, size_t at)
{
	const unsigned char *unit = (const unsigned char *)bytes + at;

	return bytes[0] == '\xfe' ? unit[0] << 8 | unit[1] : unit[1] << 8 | unit[0];
}

/* Not iconv(), which loads UTF-16 from a module that a static program cannot count on. */
static bool from_utf16(const char *bytes, size_t size, char *out, size_t *length)
{
	size_t at = 2;

	for (*length = 0; at + 2 <= size; at += 2) {
		int32_t code = utf16_unit(bytes, at);
		int32_t next = at + 4 <= size ? utf16_unit(bytes, at + 2) : 0;

		if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
			at += 2;
		}
		if (!utf8proc_codepoint_valid(code))
			return false;
		*length += utf8proc_encode_char(code, (utf8proc_uint8_t *)out + *length);
	}
	return at == size;
}

bool unicode_from_file(const char *bytes, size_t size, char **text, size_t *length)
{
	bool utf16 = size >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2));
	size_t mark = size >= 3 && !memcmp(bytes, "\xef\xbb\xbf", 3) ? 3 : 0;

	*text = xcalloc(size + 1, utf16 ? 2 : 1);
	if (utf16)
		return from_utf16(bytes, size, *text, length);
	*length = size - mark;
	memcpy(*text, bytes + mark, *length);
	return true;
}
