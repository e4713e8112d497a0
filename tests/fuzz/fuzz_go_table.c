/* The input as a Go program. The seed is the least that is one: a function with an inlined call. */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/module.h"
#include "runtimes/runtimes.h"

#define TEXT_START 0x1000
#define TEXT_BYTES 40

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void look_up(struct code_table *table, uint64_t address)
{
	struct source_frame frames[MAX_INLINE_DEPTH];
	struct table_frame frame;

	table->frame(table, address, &frame);
	for (size_t i = table->names(table, address, frames); i--;)
		if (!strlen(frames[i].function) || frames[i].line < 0 ||
		    (frames[i].file && !strlen(frames[i].file)))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);
	struct code_table *table;
	struct module *module;

	if (write(fd, data, size) != (ssize_t)size)
		abort();
	module = module_create("input", elf_file_adopt(fd, "input"), -1, &runtime_hooks);
	table = module_code_table(module);
	for (uint64_t into = 0; table && into < TEXT_BYTES; into += 4)
		look_up(table, TEXT_START + into);
	module_free(module);
	return 0;
}
