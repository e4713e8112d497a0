/* The names and lines of JavaScript functions, by their SharedFunctionInfo. */
#pragma once

#include "runtimes/v8/state.h"

#define NO_POSITION (-1)

struct cache function_cache(void);
struct cache script_cache(void);
/*
 * At an offset into its script, or else at its first line. The function is NULL if that is no
 * SharedFunctionInfo.
 */
struct vm_name function_name(struct vm *vm, uint64_t shared, int64_t position);
