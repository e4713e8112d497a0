/* CPython. */
#include <string.h>

#include "runtimes/python/reader.h"
#include "runtimes/runtime.h"
#include "util/alloc.h"
#include "util/prefix.h"

/* "py::Shop.sell:/app/shop.py" */
static bool parse_label(char *label, struct address_name *name)
{
	char *function = after_prefix(label, "py::");
	char *colon = function ? strchr(function, ':') : NULL;

	if (!colon || colon == function)
		return false;
	name->function = must(strndup(function, (size_t)(colon - function)));
	name->file = colon[1] ? xstrdup(colon + 1) : NULL;
	return true;
}

const struct runtime python_runtime = {
	.name = "Python",
	.reader = &python_reader,
	.title = "CPython",
	.versions = "3.9 to 3.15",
	.language = LANGUAGE_PYTHON,
	.reads_on_arm64 = true,
	/* Queues, events, futures and joins are all made of locks. */
	.waits = { .rules = CONSTRUCT_RULES({ "*wait*", "*/threading.py", CONSTRUCT_CONDITION },
					    { "*join", "*/threading.py", CONSTRUCT_CONDITION },
					    { "_shutdown", "*/threading.py", CONSTRUCT_CONDITION },
					    { "*", "*/concurrent/futures/*", CONSTRUCT_CONDITION },
					    { "*", "*/multiprocessing/*", CONSTRUCT_CONDITION }),
		   .depth = 1,
		   .otherwise = CONSTRUCT_PYTHON_LOCK },
	.program = "python",
	.perf_map_advice = "Start Python 3.12 or later with -X perf.",
	.parse_label = parse_label,
	.allocation_wrappers = NAMES("PyMem_RawMalloc", "PyMem_RawCalloc", "PyMem_RawRealloc",
				     "PyMem_Malloc", "PyMem_Calloc", "PyMem_Realloc",
				     "PyObject_Malloc", "PyObject_Calloc", "PyObject_Realloc",
				     "_PyMem_RawMalloc", "_PyMem_RawCalloc", "_PyMem_RawRealloc",
				     "_PyObject_Malloc", "_PyObject_Calloc", "_PyObject_Realloc"),
	.gc = { "python3", "python", "gc__start", "gc__done", .start_gives_generation = true },
	.lock_functions = NAMES("take_gil"),
};
