/* Shortens a function's name so that its own part, which comes last, survives. */
#pragma once

#include <stddef.h>

/* As escaped_clip(). Parameters go first, then type arguments, then what qualifies it. */
char *function_name_clip(const char *name, size_t columns) __attribute__((returns_nonnull));
