/* A file of code that the target has mapped, shared by every process that maps it. */
#pragma once

#include "binary/elf/file.h"

struct module {
	char *path;	       /* as the target names it, or "[vdso]" */
	struct elf_file *file; /* NULL if it could not be opened, or is no valid ELF file */
	int root_fd;	       /* the root folder of a process that maps it, or -1; not owned */
	char build_id[2 * BUILD_ID_BYTES + 1]; /* in hex; empty if there is none */
	/* Built on first use, each by the code that owns the type. */
	struct debug_file *debug_file;
	struct go_table *go_table;
	struct unwind_rules *unwind_rules;
	struct name_table *name_table;
};

/* Takes over `file`, which may be NULL. */
struct module *module_create(const char *path, struct elf_file *file, int root_fd);
void module_free(struct module *module);

/* A place in the target's code. */
struct code_location {
	struct module *module; /* NULL outside every file, as in JIT code */
	/* At link time. Without module->file, the offset in the file; without a module, as is. */
	uint64_t address;
};
