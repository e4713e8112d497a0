/* A code object's table from positions in its bytecode to lines. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum line_format {
	LINES_3_9,
	LINES_3_10,
	LINES_3_11, /* and later */
};

/* `offset` is in bytes. The first line stands in for an instruction that has none. */
int32_t python_line(enum line_format format, const uint8_t *table, size_t size, int32_t first_line,
		    int64_t offset);
