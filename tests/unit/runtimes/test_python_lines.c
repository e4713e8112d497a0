/* Tables are encoded here from known lines, as CPython's notes on its formats describe. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "runtimes/python/lines.h"

#define ROUNDS 2000
#define RUNS 20
#define FIRST_LINE 5000
#define UNIT_BYTES 2

struct table {
	uint8_t bytes[RUNS * 8];
	size_t size;
};

static void put(struct table *table, int byte)
{
	table->bytes[table->size++] = (uint8_t)byte;
}

static void put_location(struct table *table, int units, int step)
{
	unsigned int rest = step < 0 ? -step << 1 | 1 : step << 1;

	if (step >= 0 && step <= 2) {
		put(table, 0x80 | (10 + step) << 3 | (units - 1));
		put(table, 4);
		put(table, 9);
		return;
	}
	put(table, 0x80 | 13 << 3 | (units - 1));
	for (; rest >= 64; rest >>= 6)
		put(table, 64 | (int)(rest & 63));
	put(table, (int)rest);
}

static void test_each_instruction_has_its_line(void **state)
{
	(void)state;
	srandom(1);
	for (int round = 0; round < ROUNDS; round++) {
		enum line_format format = round % 3;
		int lines[RUNS * 8], count = 0, line = FIRST_LINE, last_units = 0;
		struct table table = { 0 };

		for (int run = 0; run < RUNS; run++) {
			int units = 1 + (int)(random() % 8);
			int step = (int)(random() % 2 ? random() % 3 : random() % 255 - 127);

			if (format == LINES_3_11) {
				put_location(&table, units, step);
			} else {
				put(&table,
				    UNIT_BYTES * (format == LINES_3_9 ? last_units : units));
				put(&table, step);
			}
			line += step;
			for (last_units = units; units--;)
				lines[count++] = line;
		}
		while (count--)
			assert_int_equal(python_line(format, table.bytes, table.size, FIRST_LINE,
						     (int64_t)count * UNIT_BYTES),
					 lines[count]);
	}
}

static void test_any_bytes_give_a_line_or_none(void **state)
{
	(void)state;
	srandom(2);
	for (int round = 0; round < ROUNDS; round++) {
		size_t size = 1 + random() % 40;
		uint8_t *bytes = malloc(size);

		for (size_t i = 0; i < size; i++)
			bytes[i] = (uint8_t)random();
		assert_true(python_line(round % 3, bytes, size, round % 2 ? 1 : INT32_MAX,
					random() % 400) >= 0);
		free(bytes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_instruction_has_its_line),
		cmocka_unit_test(test_any_bytes_give_a_line_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
