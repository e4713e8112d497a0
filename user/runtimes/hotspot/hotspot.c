/* HotSpot, the JVM of OpenJDK. */
#include <string.h>

#include "runtimes/runtime.h"
#include "util/alloc.h"

/* "long shop.Cart.total(int, java.lang.String)", but not a stub such as "StubRoutines (1)". */
static bool parse_label(char *label, struct address_name *name)
{
	char *space = strchr(label, ' '), *method = space ? space + 1 : NULL;
	size_t length = method ? strcspn(method, " (") : 0;

	if (!length || method[length] != '(' || !memchr(method, '.', length) ||
	    label[strlen(label) - 1] != ')')
		return false;
	name->function = must(strndup(method, length));
	return true;
}

static bool has_own_heap(const struct elf_file *file)
{
	return elf_file_has_function(file, "JNI_CreateJavaVM");
}

const struct runtime hotspot_runtime = {
	.name = "the JVM",
	.program = "java",
	.perf_map_advice = "Run jcmd PID Compiler.perfmap once it is warm, and start it with "
			   "-XX:+PreserveFramePointer for whole stacks.",
	.parse_label = parse_label,
	.has_own_heap = has_own_heap,
	.allocation_wrappers =
		NAMES("_ZN2os6mallocE*", "_ZN2os7reallocE*", "os::malloc", "os::realloc"),
	.gc = { "jvm", "hotspot", "gc__begin", "gc__end", .naming = "vmops__begin" },
	.lock_functions = NAMES("ObjectMonitor::enter", "ObjectMonitor::EnterI", "ReentrantLock"),
};
