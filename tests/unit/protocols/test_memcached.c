#include "tests/unit/protocols/conversation.h"

TEST(test_text_commands_survive_any_delivery)
{
	struct piece data = JOIN(body(600), BYTES("\r\n"));
	const struct round_trip trips[] = {
		{ BYTES("get a b\r\n"),
		  JOIN(BYTES("VALUE a 0 600\r\n"), data, BYTES("VALUE b 0 3 7\r\nEND\r\nEND\r\n")),
		  "get: ok" },
		{ JOIN(BYTES("gets"), repeat(BYTES(" secret"), 200), BYTES("\r\n")),
		  BYTES("END\r\n"), "gets: ok" },
		{ JOIN(BYTES("set k 0 0 600\r\n"), data), BYTES("SERVER_ERROR full\r\n"),
		  "set: error" },
		{ JOIN(BYTES("cas k 0 0 600 7 noreply\r\n"), data), BYTES(""), "cas: none" },
		{ BYTES("delete noreply\r\n"), BYTES("NOT_FOUND\r\n"), "delete: ok" },
		{ BYTES("incr k 1\r\n"), BYTES("8\r\n"), "incr: ok" },
		{ BYTES("stats\r\n"), BYTES("STAT pid 1\r\nSTAT time 2\r\nEND\r\n"), "stats: ok" },
		{ BYTES("mg q v\r\n"), JOIN(BYTES("VA 600\r\n"), data), "mg: ok" },
		{ JOIN(BYTES("ms k 600 q\r\n"), data, BYTES("mn\r\n")),
		  BYTES("CLIENT_ERROR no\r\nMN\r\n"), "ms: none | mn: ok" },
	};

	assert_round_trips("memcached", trips, ARRAY_LEN(trips));
}

static struct piece message(int magic, int opcode, int extras, int key, int status, int value)
{
	return JOIN(big_endian(magic, 1), big_endian(opcode, 1), big_endian(key, 2),
		    big_endian(extras, 1), big_endian(status, 3),
		    big_endian(extras + key + value, 4), repeat(BYTES("\0"), 12),
		    body(extras + key + value));
}

TEST(test_binary_commands_survive_any_delivery)
{
	const struct round_trip trips[] = {
		{ message(0x80, 0, 0, 5, 0, 0), message(0x81, 0, 0, 0, 1, 9), "get: ok" },
		{ message(0x80, 1, 8, 5, 0, 900), message(0x81, 1, 0, 0, 0x82, 9), "set: error" },
		{ JOIN(message(0x80, 0x0d, 0, 5, 0, 0), message(0x80, 0x0a, 0, 0, 0, 0)),
		  JOIN(message(0x81, 0x0d, 0, 0, 4, 0), message(0x81, 0x0a, 0, 0, 0, 0)),
		  "get: none | noop: ok" },
		{ message(0x80, 0x10, 0, 0, 0, 0),
		  JOIN(message(0x81, 0x10, 0, 3, 0, 4), message(0x81, 0x10, 0, 0, 0, 0)),
		  "stats: ok" },
	};

	assert_round_trips("memcached", trips, ARRAY_LEN(trips));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_text_commands_survive_any_delivery),
		cmocka_unit_test(test_binary_commands_survive_any_delivery),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
