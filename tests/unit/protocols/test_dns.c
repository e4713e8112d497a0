#include "tests/unit/protocols/conversation.h"

static struct piece message(int id, int flags, int type)
{
	return JOIN(big_endian(id, 2), big_endian(flags, 2),
		    BYTES("\0\1\0\0\0\0\0\0\6secret\3org\0"), big_endian(type, 2), BYTES("\0\1"));
}

static struct piece framed(struct piece content)
{
	return JOIN(big_endian(content.length, 2), content);
}

TEST(test_queries_over_tcp_survive_any_delivery)
{
	const struct round_trip trips[] = {
		{ framed(message(1, 0x100, 1)), framed(JOIN(message(1, 0x8180, 1), body(900))),
		  "A: ok" },
		{ framed(message(0x100, 0x120, 28)), framed(message(0x100, 0x8183, 28)),
		  "AAAA: ok" },
		{ framed(message(0xffff, 0, 65)), framed(message(0xffff, 0x8182, 65)),
		  "TYPE65: error" },
	};

	assert_round_trips("dns", trips, ARRAY_LEN(trips));
}

TEST(test_datagrams_stand_alone_and_are_matched_by_id)
{
	LISTENER(listener, true);

	server_says(&listener, message(1, 0x8182, 1));
	client_says(&listener, message(1, 0x100, 1));
	assert_int_equal(feed(&listener, FROM_CLIENT, BYTES("requests.total:1|c|#secret"), 0),
			 DECODER_CONFUSED);
	client_says(&listener, message(2, 0x100, 33));
	client_says(&listener, message(3, 0x100, 12));
	server_says(&listener, message(2, 0x8185, 33));
	server_says(&listener, message(1, 0x8180, 1));
	assert_heard(&listener, "A: ok | SRV: error | PTR: open");
}

TEST(test_unanswered_queries_make_room_for_new_ones)
{
	LISTENER(listener, true);

	for (int id = 0; id < 2000; id++)
		client_says(&listener, message(id, 0, 1));
	server_says(&listener, message(0, 0x8000, 1));
	server_says(&listener, message(1999, 0x8000, 1));
	assert_string_equal(listener.requests.items[0].outcome, "open");
	assert_string_equal(listener.requests.items[1999].outcome, "ok");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_queries_over_tcp_survive_any_delivery),
		cmocka_unit_test(test_datagrams_stand_alone_and_are_matched_by_id),
		cmocka_unit_test(test_unanswered_queries_make_room_for_new_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
