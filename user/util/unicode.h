/* UTF-8 and UTF-16 from untrusted sources. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNICODE_REPLACEMENT 0xfffd
#define UNICODE_REPLACEMENT_UTF8 "\xef\xbf\xbd"

/*
 * Decodes one character and steps past it. A byte that starts no valid sequence (also an overlong
 * one, or a surrogate) is consumed alone and gives UNICODE_REPLACEMENT.
 */
uint32_t unicode_next(const char **text);

/*
 * Converts UTF-16 that starts with its byte-order mark, up to the first invalid character, and says
 * whether that was all of it. `out` has room for 2 * size bytes, and `length` gets how many it
 * took.
 */
bool unicode_from_utf16(const char *bytes, size_t size, char *out, size_t *length);
