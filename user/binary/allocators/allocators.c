#include "binary/allocators/allocators.h"

#include <string.h>

#include "binary/allocators/calls.h"
#include "binary/allocators/names.h"
#include "binary/allocators/probes.h"
#include "binary/debuginfo/file.h"
#include "util/prefix.h"

/* Before 2.32, glibc's had a malloc of its own for the time until the real one is loaded. */
static bool is_dynamic_linker(const struct module *module)
{
	const char *name = basename(module->path);

	return after_prefix(name, "ld-linux") || after_prefix(name, "ld-2.");
}

/* It imports nothing, so any allocator is its own, and it names nothing. */
static bool is_static_and_stripped(const struct elf_file *file)
{
	GElf_Shdr header;
	Elf_Data *imports = elf_file_section_of_type(file, SHT_DYNSYM, &header);

	return file->header.e_entry && file->header.e_shnum &&
	       (!imports || imports->d_size <= sizeof(Elf64_Sym)) &&
	       !elf_file_section_of_type(file, SHT_SYMTAB, &header);
}

static void read_functions(struct module *module, struct heap_plan *plan, function_vec *functions)
{
	const struct elf_file *symbols = module->file;

	plan->runtime = module->runtimes->own_heap(symbols);
	if (!plan->runtime && is_static_and_stripped(symbols)) {
		symbols = module_debug_file(module) ?: module_mini_debug_file(module);
		plan->runtime = symbols ? module->runtimes->own_heap(symbols) : NULL;
	}
	if (symbols)
		functions_read_some(symbols, is_heap_symbol, module->runtimes, functions);
	else
		plan->obstacle =
			"it is linked statically and stripped, so its allocator has no name";
}

static void plan_allocator(const struct module *module, const function_vec *functions, bool live,
			   struct heap_plan *plan)
{
	struct allocator_code code;

	allocator_code_read(&code, module->file, functions, live);
	plan->obstacle = code.obstacle;
	allocator_probe_entries(&code, plan);
	plan->can_count = !plan->obstacle;
	if (live)
		allocator_probe_returns(&code, plan);
	calls_add_internal(&code, module->runtimes, plan);
	allocator_code_free(&code);
}

void heap_plan_make(struct module *module, bool live, struct heap_plan *plan)
{
	AUTO_VEC function_vec functions = { 0 };

	*plan = (struct heap_plan){ 0 };
	if (!module->file || is_dynamic_linker(module))
		return;
	read_functions(module, plan, &functions);
	plan->allocator = allocator_among(&functions);
	plan->has_plain_malloc = function_named(&functions, "malloc");
	if (instruction_set_of(module->file)) {
		if (plan->allocator)
			plan_allocator(module, &functions, live, plan);
		calls_add_wrappers(module, &functions, plan);
		calls_drop_repeats(plan);
	} else if (plan->allocator) {
		plan->obstacle = "only x86-64 and arm64 allocators can be probed";
	}
	if (plan->obstacle)
		vec_free(&plan->probes);
}

void heap_plan_free(struct heap_plan *plan)
{
	vec_free(&plan->probes);
	vec_free(&plan->calls);
}
