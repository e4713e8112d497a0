/* The symbols by which allocators and their wrappers are known. */
#pragma once

#include "binary/elf/functions.h"
#include "binary/module.h"
#include "bpf/heap/types.h"

/* A last `*` stands for any text. A version, or a suffix such as .part.0, is ignored. */
bool symbol_matches(const char *pattern, const char *symbol);
/* False unless the symbol is one of the malloc family, `new`, `delete` or mmap. */
bool heap_call_of(const char *symbol, enum heap_call *call);
bool is_wrapper_symbol(const char *symbol, const struct runtime_hooks *runtimes);
/* Whether it may be of the standard library of C++ or Rust: a name_filter, with no context. */
bool is_library_symbol(const char *symbol, const void *unused);
/* Whether anything in this file depends on the symbol: a name_filter, given the runtime_hooks. */
bool is_heap_symbol(const char *symbol, const void *runtimes);
/* As in struct heap_plan. */
const char *allocator_among(const function_vec *functions);
/* Whether a demangled name is an allocation function's, or a wrapper's that is not a site. */
bool is_allocation_wrapper(const char *function, const struct runtime_hooks *runtimes);
