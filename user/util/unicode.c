#include "util/unicode.h"

#include <utf8proc.h>

uint32_t unicode_next(const char **text)
{
	static const uint32_t smallest[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	const unsigned char *bytes = (const unsigned char *)(*text)++;
	int length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0x80)
		return bytes[0];
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return UNICODE_REPLACEMENT;
	for (int i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return UNICODE_REPLACEMENT;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return UNICODE_REPLACEMENT;
	*text += length - 1;
	return code;
}

static int32_t utf16_unit(const char *bytes, size_t at)
{
	const unsigned char *unit = (const unsigned char *)bytes + at;

	return bytes[0] == '\xfe' ? unit[0] << 8 | unit[1] : unit[1] << 8 | unit[0];
}

/* Not iconv(), which loads UTF-16 from a module that a static program cannot count on. */
bool unicode_from_utf16(const char *bytes, size_t size, char *out, size_t *length)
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
