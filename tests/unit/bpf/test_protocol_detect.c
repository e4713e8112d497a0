/* The kernel side's detection of protocols, compiled for user space. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "tests/unit/bpf/detect.h"

#define ROUNDS 5000
#define DETECT(text) detect((const uint8_t *)(text), sizeof(text) - 1)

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

		assert_int_equal(detect((uint8_t *)buffer, first).protocol, PROTOCOL_RESP);
		assert_false(detect((uint8_t *)buffer, first).pipelined);
		assert_false(detect((uint8_t *)buffer, part).pipelined);
		assert_true(detect((uint8_t *)buffer, both).pipelined);
	}
}

static void test_http_body_is_not_a_second_request(void **state)
{
	(void)state;
	assert_int_equal(DETECT("GET / HTTP/1.1\r\n\r\n").protocol, PROTOCOL_HTTP1);
	assert_false(DETECT("GET / HTTP/1.1\r\nHost: a\r\n\r\n").pipelined);
	assert_false(DETECT("POST / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n").pipelined);
	assert_true(DETECT("GET / HTTP/1.1\r\n\r\nGET / HTTP/1.1\r\n\r\n").pipelined);
}

static void test_http2_is_known_with_and_without_its_preface(void **state)
{
	(void)state;
	assert_int_equal(DETECT("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n").protocol, PROTOCOL_HTTP2);
	assert_int_equal(DETECT("\0\0\3\1\5\0\0\0\7abc").protocol, PROTOCOL_HTTP2);
	assert_int_equal(DETECT("\0\0\3\1\5\0\0\0\6abc").protocol, PROTOCOL_OPAQUE);
	assert_int_equal(DETECT("Q\0\0\0\16SELECT 1;\0").protocol, PROTOCOL_OPAQUE);
}

static void test_tls_alerts_are_told_from_data(void **state)
{
	struct detection alert = DETECT("\x17\3\3\0\x13"), data = DETECT("\x17\3\3\0\x40");

	(void)state;
	assert_int_equal(data.protocol, PROTOCOL_TLS);
	assert_int_equal(tls_stage_of_record(alert.bytes), TLS_CLOSING);
	assert_int_equal(tls_stage_of_record(data.bytes), TLS_ESTABLISHED);
}

static void test_a_tls_handshake_counts_once_and_ends_with_the_first_request(void **state)
{
	struct detection hello = DETECT("\x16\3\1\2\0"), last_flight = DETECT("\x14\3\3\0\1");
	struct handshake handshake = { 0 };

	(void)state;
	tls_after_detection(&handshake, &hello);
	assert_true(hello.tls_handshake);
	tls_handshake_write(&handshake);
	assert_true(tls_wants_detection(&handshake, 1000));
	tls_after_detection(&handshake, &hello);
	assert_false(hello.tls_handshake);
	tls_after_detection(&handshake, &last_flight);
	tls_handshake_read(&handshake, 80);
	assert_int_not_equal(handshake.stage, 0);
	tls_handshake_read(&handshake, 1);
	assert_int_equal(handshake.stage, 0);
	assert_false(tls_wants_detection(&handshake, 1000));
}

static void test_line_protocols_show_noreply_and_pipelining(void **state)
{
	(void)state;
	assert_true(DETECT("set k 0 0 1 noreply\r\nx\r\n").noreply);
	assert_false(DETECT("set k 0 0 1\r\nx\r\n").noreply);
	assert_false(DETECT("set k 0 0 1\r\nx\r\n").pipelined);
	assert_false(DETECT("PING\r\n").pipelined);
	assert_true(DETECT("PING\r\nPING\r\n").pipelined);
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

		struct detection detection = detect(bytes, size);

		flagged += detection.pipelined || detection.noreply ||
			   detection.protocol != PROTOCOL_OPAQUE;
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
		cmocka_unit_test(test_a_tls_handshake_counts_once_and_ends_with_the_first_request),
		cmocka_unit_test(test_line_protocols_show_noreply_and_pipelining),
		cmocka_unit_test(test_random_bytes_are_almost_never_recognized),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
