#include "tests/unit/protocols/conversation.h"

#define BEGIN record(1, BYTES("\0\1\1\0\0\0\0\0"))
#define END record(3, BYTES("\0\0\0\0\0\0\0\0"))
#define PARAMS(content) record(4, content)
#define STDOUT(content) record(6, content)
#define GET BYTES("\x0e\3REQUEST_METHODGET")

static struct piece record(int type, struct piece content)
{
	size_t padding = -content.length % 8;

	return JOIN(BYTES("\1"), big_endian(type, 1), BYTES("\0\1"), big_endian(content.length, 2),
		    big_endian(padding << 8, 2), content, repeat(BYTES("\0"), padding));
}

TEST(test_requests_and_outcomes_survive_any_delivery)
{
	struct piece rest = JOIN(PARAMS(BYTES("")), record(5, body(500)), record(5, BYTES("")));
	const struct round_trip trips[] = {
		{ JOIN(BEGIN,
		       PARAMS(JOIN(BYTES("\x0b\6SCRIPT_NAME/a.php\x0b\x80\0\0\x0eREQUEST_URI/cart/"
					 "7?secret"),
				   GET)),
		       rest),
		  JOIN(STDOUT(JOIN(BYTES("A: b\r\n\r\nStatus: 500\r\n"), body(900))), END),
		  "GET /cart/{id}: ok" },
		{ JOIN(BEGIN, PARAMS(JOIN(GET, BYTES("\x0b\6SCRIPT_N"))),
		       PARAMS(BYTES("AME/a.php")), rest),
		  JOIN(record(7, body(9)), STDOUT(BYTES("A: b\r\nsta")),
		       STDOUT(BYTES("tus: 503 No\r\n\r\n")), END),
		  "GET /a.php: error" },
		{ JOIN(BEGIN, PARAMS(BYTES("\x0e\6REQUEST_METHODSECRET")), rest),
		  JOIN(STDOUT(BYTES("Status: 404\n\n")), END), "(unknown method): ok" },
		{ JOIN(BEGIN, PARAMS(GET), rest), record(3, BYTES("\0\0\0\0\2\0\0\0")),
		  "GET /: error" },
	};

	assert_round_trips("fastcgi", trips, ARRAY_LEN(trips));
}

TEST(test_what_was_not_copied_is_not_guessed)
{
	LISTENER(listener, false);
	struct piece request =
		JOIN(BEGIN, PARAMS(JOIN(GET, BYTES("\x0b\x0cREQUEST_URI/reset/abc12"))));

	assert_int_equal(feed(&listener, FROM_CLIENT, first_bytes(request, request.length - 6), 6),
			 DECODER_IN_STEP);
	assert_int_equal(feed(&listener, FROM_SERVER, first_bytes(STDOUT(body(16)), 12), 12),
			 DECODER_IN_STEP);
	assert_heard(&listener, "<cut>: unknown");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_requests_and_outcomes_survive_any_delivery),
		cmocka_unit_test(test_what_was_not_copied_is_not_guessed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
