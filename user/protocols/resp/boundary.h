#pragma once

#include <stddef.h>
#include <stdint.h>

/* Where the first command begins, in bytes from the middle of a pipeline; 0 if none is found. */
size_t resp_find_command(const uint8_t *bytes, size_t length);
