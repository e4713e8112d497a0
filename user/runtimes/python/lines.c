#include "runtimes/python/lines.h"

#define NO_LINE_3_10 (-128)
#define CODE_UNIT_BYTES 2

/* The kinds of entry since 3.11. Those below the first keep the line. */
#define ONE_LINE_FORM 10 /* and the next two: the line grows by 0, 1 or 2 */
#define NO_COLUMNS_FORM 13
#define NO_LOCATION_FORM 15
#define ENTRY_MARK 0x80

#define VARINT_BITS 6
#define VARINT_GOES_ON (1U << VARINT_BITS)

/* Pairs of a step in the bytecode and one in the lines. They differ in which comes first. */
static int64_t line_from_pairs(enum line_format format, const uint8_t *table, size_t size,
			       int64_t line, int64_t offset)
{
	int64_t at = 0;

	for (size_t i = 0; i + 1 < size; i += 2) {
		int step = table[i + 1] - (table[i + 1] > INT8_MAX ? UINT8_MAX + 1 : 0);

		at += table[i];
		if (format == LINES_3_9 && at > offset)
			break;
		line += format == LINES_3_10 && step == NO_LINE_3_10 ? 0 : step;
		if (at > offset)
			break;
	}
	return line;
}

static int64_t signed_varint(const uint8_t *at, const uint8_t *end)
{
	uint64_t value = 0;

	for (int shift = 0; at < end && shift < 32; at++, shift += VARINT_BITS) {
		value |= (uint64_t)(*at & (VARINT_GOES_ON - 1)) << shift;
		if (!(*at & VARINT_GOES_ON))
			break;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* Only an entry's first byte has the top bit: then its form, and its length less one. */
static int64_t line_from_locations(const uint8_t *table, size_t size, int64_t line, int64_t offset)
{
	int64_t end = 0;

	for (size_t i = 0; i < size && end <= offset; i++) {
		int form = table[i] >> 3 & 0xf;

		if (!(table[i] & ENTRY_MARK))
			continue;
		end += (int64_t)CODE_UNIT_BYTES * ((table[i] & 7) + 1);
		if (form >= NO_COLUMNS_FORM && form < NO_LOCATION_FORM)
			line += signed_varint(table + i + 1, table + size);
		else if (form >= ONE_LINE_FORM && form < NO_COLUMNS_FORM)
			line += form - ONE_LINE_FORM;
	}
	return line;
}

int32_t python_line(enum line_format format, const uint8_t *table, size_t size, int32_t first_line,
		    int64_t offset)
{
	int64_t line = first_line;

	if (offset >= 0)
		line = format == LINES_3_11 ? line_from_locations(table, size, line, offset)
					    : line_from_pairs(format, table, size, line, offset);
	return line > 0 && line <= INT32_MAX ? (int32_t)line : 0;
}
