/* The input as a module that may hold an allocator, as code, and as a function's name. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/allocators/allocators.h"
#include "binary/allocators/names.h"
#include "binary/disasm/instruction_set.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void decode(const struct instruction_set *set, const uint8_t *data, size_t size)
{
	const struct elf_file empty = { 0 };
	instruction_vec instructions = { 0 };
	bool whole = set->decode(&empty, (struct code){ data, size, 0x1000 }, &instructions);
	size_t covered = 0;

	vec_for_each(instruction, &instructions)
		covered += instruction->size;
	if (covered > size || (whole && covered != size))
		abort();
	vec_free(&instructions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *name = must(strndup((const char *)data, size));
	int fd = memfd_create("input", 0);
	struct heap_plan plan;
	struct module *module;

	is_allocation_wrapper(name, &runtime_hooks);
	decode(&instruction_set_x86, data, size);
	decode(&instruction_set_arm64, data, size);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	module = module_create("input", elf_file_adopt(fd, "input"), -1, &runtime_hooks);
	heap_plan_make(module, true, &plan);
	vec_for_each(probe, &plan.probes)
		if (probe->offset >= size || plan.obstacle)
			abort();
	heap_plan_free(&plan);
	module_free(module);
	return 0;
}
