/* V8, as Node embeds it. */
#include <limits.h>
#include <string.h>

#include "runtimes/runtime.h"
#include "runtimes/v8/reader.h"
#include "util/alloc.h"
#include "util/parse.h"
#include "util/prefix.h"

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
static bool parse_label(char *label, struct address_name *name)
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

static bool has_own_heap(const struct elf_file *file)
{
	return elf_file_has_function(file, "_ZN2v87Isolate7DisposeEv");
}

const struct runtime v8_runtime = {
	.name = "V8",
	.reader = &v8_reader,
	.title = "Node",
	.versions = "18 to 24",
	.language = LANGUAGE_JAVASCRIPT,
	.program = "node",
	.perf_map_advice =
		"Start it with node --perf-basic-prof --interpreted-frames-native-stack.",
	.parse_label = parse_label,
	.has_own_heap = has_own_heap,
};
