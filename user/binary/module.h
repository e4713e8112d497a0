/* A file of code that the target has mapped, shared by every process that maps it. */
#pragma once

#include "binary/runtime_hooks.h"

struct module;

struct module_part {
	void *(*build)(struct module *module);
	void (*release)(void *data);
	void *data;
};

struct module {
	char *path;	       /* as the target names it, or "[vdso]" */
	struct elf_file *file; /* NULL if it could not be opened, or is no valid ELF file */
	int root_fd;	       /* the root folder of a process that maps it, or -1; not owned */
	char build_id[2 * BUILD_ID_BYTES + 1]; /* in hex; empty if there is none */
	const struct runtime_hooks *runtimes;
	VEC(struct module_part) parts;
};

/* Takes over `file`, which may be NULL. */
struct module *module_create(const char *path, struct elf_file *file, int root_fd,
			     const struct runtime_hooks *runtimes);
void module_free(struct module *module);
/*
 * What `build` makes of the module's file, on first use only; NULL without a file. Unless it or
 * `release` is NULL, it is released with the module, before the parts that `build` used.
 */
void *module_part(struct module *module, void *(*build)(struct module *), void (*release)(void *));
/* NULL if it has none. */
struct code_table *module_code_table(struct module *module);

/* A place in the target's code. */
struct code_location {
	struct module *module; /* NULL outside every file, as in JIT code */
	/* At link time. Without module->file, the offset in the file; without a module, as is. */
	uint64_t address;
};
