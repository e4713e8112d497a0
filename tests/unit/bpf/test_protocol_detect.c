/* The kernel side's look at a read, compiled for user space. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/bpf/glance_run.h"

#define ROUNDS 5000
#define GLANCE_AT(text) glance_run((const uint8_t *)(text), sizeof(text) - 1)

static size_t append_command(char *buffer, size_t length, unsigned int *seed, int longest)
{
	int elements = 1 + rand_r(seed) % 4;

	length += sprintf(buffer + length, "*%d\r\n", elements);
	for (int element = 0; element < elements; element++) {
		int size = rand_r(seed) % (element == elements - 1 ? longest : 40);

		length += sprintf(buffer + length, "$%d\r\n", size);
		while (size--)
			buffer[length++] = "*$\r\n12x"[rand_r(seed) % 7];
		length += sprintf(buffer + length, "\r\n");
	}
	return length;
}

static void test_resp_is_pipelined_exactly_when_a_second_command_follows(void **state)
{
	unsigned int seed = 1;
	char buffer[16384];

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		size_t first = append_command(buffer, 0, &seed, round % 2 ? 20 : 4000);
		size_t both = append_command(buffer, first, &seed, 20);
		size_t part = 2 + rand_r(&seed) % (first - 2);

		assert_int_equal(glance_run((uint8_t *)buffer, first).protocol, PROTOCOL_RESP);
		assert_false(glance_run((uint8_t *)buffer, first).pipelined);
		assert_false(glance_run((uint8_t *)buffer, part).pipelined);
		assert_true(glance_run((uint8_t *)buffer, both).pipelined);
	}
}

static void test_http_body_is_not_a_second_request(void **state)
{
	(void)state;
	assert_int_equal(GLANCE_AT("GET / HTTP/1.1\r\n\r\n").protocol, PROTOCOL_HTTP1);
	assert_false(GLANCE_AT("GET / HTTP/1.1\r\nHost: a\r\n\r\n").pipelined);
	assert_false(GLANCE_AT("POST / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n").pipelined);
	assert_true(GLANCE_AT("GET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n").pipelined);
}

static void test_http2_is_known_with_and_without_its_preface(void **state)
{
	(void)state;
	assert_int_equal(GLANCE_AT("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").protocol, PROTOCOL_HTTP2);
	assert_int_equal(GLANCE_AT("\0\0\3\1\5\0\0\0\7abc").protocol, PROTOCOL_HTTP2);
	assert_int_equal(GLANCE_AT("\0\0\3\1\5\0\0\0\6abc").protocol, PROTOCOL_OPAQUE);
	assert_int_equal(GLANCE_AT("Q\0\0\0\16SELECT 1;\0").protocol, PROTOCOL_OPAQUE);
}

static void test_tls_alerts_are_told_from_data(void **state)
{
	struct glance alert = GLANCE_AT("\x17\3\3\0\x13"), data = GLANCE_AT("\x17\3\3\0\x40");

	(void)state;
	assert_int_equal(data.protocol, PROTOCOL_TLS);
	assert_true(glance_is_tls_alert(&alert));
	assert_false(glance_is_tls_alert(&data));
}

static void test_line_protocols_show_noreply_and_pipelining(void **state)
{
	(void)state;
	assert_true(GLANCE_AT("set k 0 0 1 noreply\r\nx\r\n").noreply);
	assert_false(GLANCE_AT("set k 0 0 1\r\nx\r\n").noreply);
	assert_false(GLANCE_AT("set k 0 0 1\r\nx\r\n").pipelined);
	assert_false(GLANCE_AT("PING\r\n").pipelined);
	assert_true(GLANCE_AT("PING\r\nPING\r\n").pipelined);
}

static void test_random_bytes_are_almost_never_recognized(void **state)
{
	unsigned int seed = 2;
	int flagged = 0;

	(void)state;
	for (int round = 0; round < ROUNDS; round++) {
		uint8_t bytes[600];
		size_t size = 1 + rand_r(&seed) % sizeof(bytes);

		for (size_t i = 0; i < size; i++)
			bytes[i] = (uint8_t)rand_r(&seed);

		struct glance glance = glance_run(bytes, size);

		flagged += glance.pipelined || glance.noreply || glance.protocol != PROTOCOL_OPAQUE;
	}
	assert_in_range(flagged, 0, ROUNDS / 1000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_resp_is_pipelined_exactly_when_a_second_command_follows),
		cmocka_unit_test(test_http_body_is_not_a_second_request),
		cmocka_unit_test(test_http2_is_known_with_and_without_its_preface),
		cmocka_unit_test(test_tls_alerts_are_told_from_data),
		cmocka_unit_test(test_line_protocols_show_noreply_and_pipelining),
		cmocka_unit_test(test_random_bytes_are_almost_never_recognized),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
