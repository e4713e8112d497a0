/* Text from untrusted sources. */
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
/* Cuts `text` to the whole characters that fit in `bytes`. */
void unicode_truncate(char *text, size_t bytes);
/*
 * A file's contents as a new string, without a leading byte-order mark. UTF-16 needs that mark, and
 * is converted up to its first invalid character; false if it has one. Other bytes are copied.
 */
bool unicode_from_file(const char *bytes, size_t size, char **text, size_t *length);
