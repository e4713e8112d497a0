#include "binary/source/line_markers.h"

#include <ctype.h>
#include <string.h>

#include "util/bisect.h"
#include "util/prefix.h"

#define BLANKS " \t"
#define NO_MARKER (-1)

bool line_marker_prefix_is_valid(const char *prefix)
{
	const char *at = prefix;

	while (*at && (isalnum((unsigned char)*at) || strchr("_-.@", *at)))
		at++;
	return at > prefix && (!*at || !strcmp(at, ":"));
}

/* Whether a comment's opening, and then only blanks, come just before `at`. */
static bool starts_comment(const char *line, const char *at)
{
	static const char *const openings[] = { "//", "/*", "(*", "--", "#", ";" };

	while (at > line && strchr(BLANKS, at[-1]))
		at--;
	return array_find(opening, openings,
			  (size_t)(at - line) >= strlen(*opening) &&
				  after_prefix(at - strlen(*opening), *opening));
}

/* Reads the ":42" that follows a prefix. */
static int32_t number_at(const char *at)
{
	long long number;
	char *end;

	at += strspn(at, BLANKS);
	if (*at++ != ':')
		return NO_MARKER;
	at += strspn(at, BLANKS);
	if (!isdigit((unsigned char)*at))
		return NO_MARKER;
	number = strtoll(at, &end, 10);
	if (number > INT32_MAX || isalpha((unsigned char)*end) || *end == '_')
		return NO_MARKER;
	return (int32_t)number;
}

static int32_t marker_in(const char *line, const char *prefix, size_t length)
{
	int32_t number = NO_MARKER;

	for (const char *at = line; number == NO_MARKER && (at = strchr(at, *prefix)); at++)
		if (strncmp(at, prefix, length) == 0 && starts_comment(line, at))
			number = number_at(at + length);
	return number;
}

line_marker_list line_markers_of(const struct source_text *text, const char *prefix)
{
	size_t length = strcspn(prefix, ":");
	line_marker_list markers = { 0 };

	for (size_t i = 0; length && i < text->lines.len; i++) {
		int32_t original = marker_in(text->lines.items[i], prefix, length);

		if (original != NO_MARKER)
			*vec_push(&markers) = (struct line_marker){ (int32_t)i + 1, original };
	}
	return markers;
}

int64_t line_markers_original(const line_marker_list *markers, int64_t line)
{
	size_t end = bisect(i, markers->len, markers->items[i].line <= line);

	return end ? markers->items[end - 1].original : 0;
}
