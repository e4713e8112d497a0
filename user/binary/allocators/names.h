/* The symbols by which allocators, their wrappers and runtimes with their own heap are known. */
#pragma once

#include "binary/elf/functions.h"
#include "bpf/heap/types.h"

/* False unless the symbol is one of the malloc family, `new`, `delete` or mmap. */
bool heap_call_of(const char *symbol, enum heap_call *call);
bool is_wrapper_symbol(const char *symbol);
/* Whether anything in this file depends on the symbol. */
bool is_heap_symbol(const char *symbol);
/* As in struct heap_plan. */
const char *allocator_among(const function_vec *functions);
const char *runtime_among(const function_vec *functions);
