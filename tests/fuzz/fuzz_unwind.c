/* The input as a module, and its last bytes as the registers and stack of a thread in it. */
#include <sys/mman.h>
#include <unistd.h>

#include "binary/unwind/unwind.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#define CODE 0x10000
#define STACK 0x7000000
#define WORDS (SNAPSHOT_PAGE_BYTES / 8)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint64_t stack_address = STACK;
	uint64_t words[WORDS];
	struct snapshot snapshot = {
		EM_X86_64, { 0 }, 1, &stack_address, (uint8_t *)words, false, 16, words, 0, 0
	};
	struct address_space space = { 0 };
	struct code_location frames[32];
	struct module *module;
	size_t count;
	int fd;

	if (!size)
		return 0;
	fd = memfd_create("module", 0);
	if (write(fd, data, size) != (ssize_t)size)
		abort();
	module = module_create("module", elf_file_adopt(fd, "module"), -1, &runtime_hooks);
	if (module->file)
		snapshot.machine = module->file->header.e_machine;
	address_space_map(&space, &(struct code_range){ CODE, CODE + size, 0, module });
	for (size_t i = 0; i < WORDS; i++) {
		uint64_t byte = data[size - 1 - i % size];

		words[i] = byte % 2 ? CODE + (byte * 2 + i) % size : STACK + byte * 8;
	}
	for (uint64_t pc = CODE; pc < CODE + size; pc += size / 64 + 1) {
		for (size_t i = 0; i < SNAPSHOT_REGISTERS; i++)
			snapshot.registers[i] = i == 8 || i == 16 || i == 32 ? pc : words[i];
		unwind(&space, &snapshot, NULL, frames, ARRAY_LEN(frames), &count);
		if (count < 1 || count > ARRAY_LEN(frames))
			abort();
	}
	address_space_free(&space);
	module_free(module);
	return 0;
}
