/* Finding where messages begin, without decoding them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "protocols/resp/boundary.h"
#include "tests/unit/bpf/bodies.h"

#define ROUNDS 2000
#define FRAME_HEADER_BYTES 9

static void test_only_the_bodies_of_data_frames_are_passed_over(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		uint8_t bytes[4096] = "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
		bool is_body[sizeof(bytes)] = { 0 }, found[sizeof(bytes)];
		size_t length = round % 2 ? PREFACE_BYTES : 0;

		for (int frame = 0; frame < 10; frame++) {
			int size = rand_r(&seed) % 2 ? rand_r(&seed) % 300 : 0;
			int type = rand_r(&seed) % 3;

			for (int i = 0; i < FRAME_HEADER_BYTES + size; i++) {
				bytes[length + i] = (uint8_t)rand_r(&seed);
				is_body[length + i] = !type && i >= FRAME_HEADER_BYTES;
			}
			memcpy(&bytes[length], (uint8_t[]){ 0, size >> 8, size & 0xff, type }, 4);
			length += FRAME_HEADER_BYTES + size;
		}
		struct frames frames = find_bodies(bytes, length, found);

		assert_false(frames.lost || frames.left);
		assert_memory_equal(found, is_body, length);
	}
}

static void test_what_is_no_frame_is_noticed(void **state)
{
	bool found[16];

	(void)state;
	assert_true(find_bodies((const uint8_t *)"GET / HTTP/1.1\r\n", sizeof(found), found).lost);
}

static void test_the_next_command_is_found_from_anywhere_in_a_pipeline(void **state)
{
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		char text[256];
		int first =
			sprintf(text, "*3\r\n$3\r\nSET\r\n$5\r\n*%03dk\r\n", rand_r(&seed) % 1000);
		int from = 1 + rand_r(&seed) % first;

		first += sprintf(text + first, "$1\r\n*\r\n");
		int length = first + sprintf(text + first, "*1\r\n$4\r\nPING\r\n");

		assert_int_equal(resp_find_command((uint8_t *)text + from, length - from),
				 first - from);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_the_bodies_of_data_frames_are_passed_over),
		cmocka_unit_test(test_what_is_no_frame_is_noticed),
		cmocka_unit_test(test_the_next_command_is_found_from_anywhere_in_a_pipeline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
