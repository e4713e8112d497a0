#include "runtimes/runtimes.h"

#include "binary/allocators/names.h"

extern const struct runtime go_runtime, v8_runtime, python_runtime, hotspot_runtime, php_runtime,
	ruby_runtime;

const struct runtime *const runtimes[] = {
	&go_runtime,
	&v8_runtime,
	&python_runtime,
	&hotspot_runtime,
	&php_runtime,
	&ruby_runtime,
	/* Too little is known of these to fill a folder. */
	&(const struct runtime){
		.allocation_wrappers =
			NAMES("Perl_safesysmalloc", "Perl_safesyscalloc", "Perl_safesysrealloc") },
	&(const struct runtime){ .program = "dotnet",
				 .perf_map_advice = "Start it with DOTNET_PerfMapEnabled=1." },
	&(const struct runtime){ .program = "beam",
				 .perf_map_advice = "Start it with +JPperf true." },
	NULL,
};

static struct code_table *read_code_table(const struct elf_file *file)
{
	struct code_table *table;

	runtimes_for_each(runtime)
		if (runtime->read_code_table && (table = runtime->read_code_table(file)))
			return table;
	return NULL;
}

static const char *own_heap(const struct elf_file *file)
{
	runtimes_for_each(runtime)
		if (runtime->has_own_heap && runtime->has_own_heap(file))
			return runtime->name;
	return NULL;
}

static bool is_wrapper(const char *name)
{
	runtimes_for_each(runtime)
		for (const char *const *each = runtime->allocation_wrappers; each && *each; each++)
			if (**each == *name && symbol_matches(*each, name))
				return true;
	return false;
}

const struct runtime_hooks runtime_hooks = { read_code_table, own_heap, is_wrapper };

const struct runtime *runtime_of_thread(const struct thread_totals *thread)
{
	runtimes_for_each(runtime)
		if (runtime->runs_thread && runtime->runs_thread(thread))
			return runtime;
	return NULL;
}

const struct runtime *runtime_of_language(enum language language)
{
	runtimes_for_each(runtime)
		if (language && runtime->language == language)
			return runtime;
	return NULL;
}

bool runtime_is_readable(const struct runtime *runtime)
{
#ifdef __x86_64__
	return runtime->reader;
#else
	return runtime->reads_on_arm64;
#endif
}
