/* The names and lines of Java methods. */
#pragma once

#include "runtimes/hotspot/state.h"

#define NO_BYTECODE (-1)

struct cache method_cache(void);
/* Of a method, at an index into its bytecode. The function is NULL if that is no method. */
struct vm_name method_name(struct vm *vm, uint64_t address, int64_t index);
/* The index of a pointer into its bytecode, or NO_BYTECODE. */
int64_t method_index_of(struct vm *vm, uint64_t method, uint64_t pointer);
/* An entry of a constant pool that is a name, cut to fit. False if it is not. */
bool pool_name(struct vm *vm, uint64_t pool, uint64_t index, char *text, size_t capacity);
