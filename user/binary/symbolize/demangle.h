/* From the name that a linker sees to the name that a programmer wrote. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define NAME_LIMIT_BYTES 1024

bool is_mangled(const char *symbol);
/* The length of `symbol` without its @version, and without suffixes such as .cold and .isra.0. */
size_t symbol_stem_length(const char *symbol);
/*
 * A new string: the stem, demangled if it is C++ (without parameters) or Rust (without hashes).
 * Past NAME_LIMIT_BYTES it is cut, and ends in "...".
 */
char *demangle(const char *symbol) __attribute__((returns_nonnull));
