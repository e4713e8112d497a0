/* HotSpot, the JVM of OpenJDK. */
#include <string.h>

#include "runtimes/hotspot/reader.h"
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

#define CONSTRUCT_DEPTH 8
#define LOCKS "java.util.concurrent.locks."

/* clang-format off */
static const struct construct_rule constructs[] = {
	{ "java.lang.Thread.sleep*", NULL, CONSTRUCT_SLEEP },
	{ LOCKS "Reentrant*Lock*.lock*", NULL, CONSTRUCT_REENTRANT_LOCK },
	{ LOCKS "Reentrant*Lock*.tryLock*", NULL, CONSTRUCT_REENTRANT_LOCK },
	{ "jdk.internal.misc.Unsafe.park", NULL, CONSTRUCT_CONDITION },
	{ "java.lang.Object.wait*", NULL, CONSTRUCT_CONDITION },
	{ "com.zaxxer.hikari.util.ConcurrentBag.borrow", NULL, CONSTRUCT_CONNECTION_POOL },
	{ 0 },
};

/* A thread that has asked for a collection waits for the VM's own thread to do it. */
static const struct construct_rule pauses[] = {
	{ "SafepointSynchronize::block*", NULL, CONSTRUCT_SAFEPOINT },
	{ "SafepointMechanism::*", NULL, CONSTRUCT_SAFEPOINT },
	{ "*::mem_allocate*", NULL, CONSTRUCT_SAFEPOINT },
	{ "*::attempt_allocation*", NULL, CONSTRUCT_SAFEPOINT },
	{ "VMThread::execute*", NULL, CONSTRUCT_SAFEPOINT },
	{ "VMThread::wait_until_executed*", NULL, CONSTRUCT_SAFEPOINT },
	{ 0 },
};
/* clang-format on */

const struct runtime hotspot_runtime = {
	.name = "the JVM",
	.reader = &hotspot_reader,
	.title = "HotSpot",
	.versions = "11 to 25",
	.language = LANGUAGE_JAVA,
	.waits = { .rules = constructs,
		   .depth = CONSTRUCT_DEPTH,
		   .native_rules = pauses,
		   .begins_in_rule = true },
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
