/* The functions that a file's .symtab and .dynsym name. */
#pragma once

#include "binary/elf/file.h"

struct function {
	const char *name; /* the elf_file owns it */
	uint64_t address; /* at link time */
	uint64_t size;	  /* 0 if the symbol gives none */
	bool is_resolver; /* an IFUNC: it only picks the implementation, at load time */
};

/* Sorted by address. A function appears once for each of its names, and in each table. */
typedef VEC(struct function) function_vec;
typedef bool (*name_filter)(const char *name, const void *context);

void functions_read(const struct elf_file *file, function_vec *functions);
/* Only those whose name is `wanted`, which spares sorting a large table. */
void functions_read_some(const struct elf_file *file, name_filter wanted, const void *context,
			 function_vec *functions);
bool elf_file_has_function(const struct elf_file *file, const char *name);
/* The function whose bytes include `address`, or NULL; never just the nearest. */
const struct function *function_at(const function_vec *functions, uint64_t address);
/* Whether this is `name`: plain, with a symbol version, or as a copy that GCC specialized. */
bool function_is_named(const struct function *function, const char *name);
/* The first such function, or NULL. */
const struct function *function_named(const function_vec *functions, const char *name);
