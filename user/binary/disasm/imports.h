/* Where the calls lead that go through the global offset table. */
#pragma once

#include "binary/elf/file.h"

struct import {
	uint64_t slot;
	const char *name;  /* the elf_file owns it; empty if there is a `resolver` */
	uint64_t resolver; /* of the file's own IFUNC that fills the slot, else 0 */
	uint64_t address;  /* of the file's own definition, which another may override; else 0 */
};

typedef VEC(struct import) import_vec;

void imports_read(const struct elf_file *file, import_vec *imports);
const struct import *import_at(const import_vec *imports, uint64_t slot);
/* The slot through which the code at `address` jumps at once; 0 if it is no such stub. */
uint64_t import_stub_slot(const struct elf_file *file, uint64_t address);
