#include "runtimes/perf_map/label.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/parse.h"

static char *after_prefix(char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

/* Removes ":NUMBER" from the end. */
static bool cut_number(char *text, uint64_t *number)
{
	char *colon = strrchr(text, ':');
	uint64_t value;

	if (!colon || !parse_integer(colon + 1, INT_MAX, &value))
		return false;
	*number = value;
	*colon = '\0';
	return true;
}

/* Both a function ("get size") and a path can hold spaces. */
static char *space_before_script(char *text)
{
	for (char *space = text; (space = strchr(space, ' ')); space++)
		if (space == text || space[1] == '/' || after_prefix(space + 1, "file://"))
			return space;
	return strrchr(text, ' ');
}

/* "JS:*work /app/main.js:12:3". The mark tells the tier, and the line is the function's first. */
static bool parse_v8(char *label, struct address_name *name)
{
	static const char *const kinds[] = { "JS:",   "LazyCompile:", "Function:",
					     "Eval:", "Script:",      "InterpretedFunction:" };
	char *function = NULL, *space, *file;
	uint64_t line = 0;

	for (size_t i = 0; !function && i < ARRAY_LEN(kinds); i++)
		function = after_prefix(label, kinds[i]);
	if (!function)
		return false;
	function += strspn(function, "~^+*'");
	space = space_before_script(function);
	if (!space)
		return false;
	*space = '\0';
	file = after_prefix(space + 1, "file://") ?: space + 1;
	/* Older releases give no column. */
	if (cut_number(file, &line))
		cut_number(file, &line);
	name->line = (int)line;
	name->file = *file ? xstrdup(file) : NULL;
	/* With its place, or all callbacks would count as one function. */
	name->function = *function ? xstrdup(function)
				   : xasprintf("(anonymous %s:%d)", basename(file), name->line);
	return true;
}

/* "py::Shop.sell:/app/shop.py" */
static bool parse_python(char *label, struct address_name *name)
{
	char *function = after_prefix(label, "py::");
	char *colon = function ? strchr(function, ':') : NULL;

	if (!colon || colon == function)
		return false;
	name->function = must(strndup(function, (size_t)(colon - function)));
	name->file = colon[1] ? xstrdup(colon + 1) : NULL;
	return true;
}

/* "long shop.Cart.total(int, java.lang.String)", but not a stub such as "StubRoutines (1)". */
static bool parse_java(char *label, struct address_name *name)
{
	char *space = strchr(label, ' '), *method = space ? space + 1 : NULL;
	size_t length = method ? strcspn(method, " (") : 0;

	if (!length || method[length] != '(' || !memchr(method, '.', length) ||
	    label[strlen(label) - 1] != ')')
		return false;
	name->function = must(strndup(method, length));
	return true;
}

void jit_map_label_parse(const char *label, struct address_name *name)
{
	/* One that declines leaves the label as it is. */
	static bool (*const parsers[])(char *, struct address_name *) = { parse_v8, parse_python,
									  parse_java };
	AUTO_FREE char *text = xstrdup(label);

	for (size_t i = 0; i < ARRAY_LEN(parsers); i++)
		if (parsers[i](text, name))
			return;
	name->function = xstrdup(label);
}
