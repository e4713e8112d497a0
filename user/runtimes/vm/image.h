/* What a runtime's file says about it. Addresses are those of link time. */
#pragma once

#include "binary/module.h"

#define VERSION_BYTES 32

struct vm_symbol {
	char *name;
	uint64_t address, size;
};

struct vm_image {
	const struct runtime *runtime;
	struct module *module;	     /* without its file in a recording */
	char version[VERSION_BYTES]; /* empty if only its memory tells */
	VEC(struct vm_symbol) symbols;
	uint64_t data_start, data_end; /* of its last writable segment */
};

/*
 * Adds the exported symbols that match any of the glob patterns, if one matches the first. Returns
 * whether one does.
 */
bool image_add_exports(struct vm_image *image, const char *const *patterns);
void image_add_symbol(struct vm_image *image, const char *name, uint64_t address, uint64_t size);
/* The first that matches a glob pattern, or NULL. */
const struct vm_symbol *image_symbol(const struct vm_image *image, const char *pattern);
/* Where these few bytes first are in the file's read-only data, or 0. */
uint64_t image_search(const struct vm_image *image, const void *bytes, size_t size);
/* Copies what follows `mark` in the file's read-only data, up to a NUL, as the version. */
void image_find_version(struct vm_image *image, const char *mark);
void image_free(struct vm_image *image);
