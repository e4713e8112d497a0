#include "binary/disasm/instructions.h"

#include "util/alloc.h"

const struct instruction_set *instruction_set_of(const struct elf_file *file)
{
	static const struct instruction_set *const sets[] = { &instruction_set_x86,
							      &instruction_set_arm64 };

	for (size_t i = 0; file->header.e_ident[EI_CLASS] == ELFCLASS64 && i < ARRAY_LEN(sets); i++)
		if (sets[i]->machine == file->header.e_machine)
			return sets[i];
	return NULL;
}

bool instructions_decode(const struct elf_file *file, uint64_t address, size_t size,
			 instruction_vec *instructions)
{
	const struct instruction_set *set = instruction_set_of(file);
	AUTO_FREE uint8_t *bytes = xcalloc(size + 1, 1);

	return set && elf_file_read(file, address, size, PF_X, bytes) &&
	       set->decode(file, (struct code){ bytes, size, address }, instructions);
}
