#include "util/function_name.h"

#include <stdbool.h>
#include <string.h>

#include "util/alloc.h"
#include "util/escape.h"
#include "util/prefix.h"
#include "util/unicode.h"

#define ELLIPSIS "..."
#define LONGEST_NAME_BYTES 4096 /* of what is left once the brackets are empty */

/* "f(int, char) const". Go's "(*T).f" and JavaScript's "(anonymous)" have none. */
static void drop_parameters(char *name)
{
	char *close = strrchr(name, ')');
	int depth = 0;

	if (!close || (close[1] && close[1] != ' '))
		return;
	for (char *at = close; at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			*at = '\0';
			return;
		}
	}
}

/* Returns whether each was closed. */
static bool empty_brackets(char *name)
{
	char *to = name;
	int depth = 0;

	for (const char *from = name; *from; from++) {
		/* Neither "operator<" nor a name such as "<module>" opens any. */
		if (!depth && after_prefix(from, "operator")) {
			memmove(to, from, strlen(from) + 1);
			return true;
		}

		bool opens = (*from == '<' && from > name && from[-1] != '.') || *from == '[' ||
			     (*from == '<' && depth);

		depth -= depth && (*from == '>' || *from == ']');
		if (!depth)
			*to++ = *from;
		depth += opens;
	}
	*to = '\0';
	return !depth;
}

/* Where the longest end of it begins that fits; after a separator, if there is one in that. */
static const char *fitting_end(const char *name, size_t columns)
{
	size_t length = strlen(name);
	const char *end = name + (length > LONGEST_NAME_BYTES ? length - LONGEST_NAME_BYTES : 0);

	while (*end && end[escaped_fit(end, columns)])
		unicode_next(&end);

	const char *part = end + strcspn(end, "./:\\");

	part += strspn(part, "./:\\");
	return *part && !strchr("./:\\", end[-1]) ? part : end;
}

char *function_name_clip(const char *name, size_t columns)
{
	AUTO_FREE char *shorter = xstrdup(name ?: "");

	if (escaped_width(shorter) > columns)
		drop_parameters(shorter);
	if (escaped_width(shorter) > columns && !empty_brackets(shorter))
		return escaped_clip(name, columns);
	if (escaped_width(shorter) <= columns || columns <= strlen(ELLIPSIS) ||
	    !strpbrk(shorter, "./:\\") || *shorter == '(')
		return escaped_clip(shorter, columns);

	AUTO_FREE char *end =
		escaped_clip(fitting_end(shorter, columns - strlen(ELLIPSIS)), columns);

	return xasprintf(ELLIPSIS "%s", end);
}
