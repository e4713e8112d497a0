#include "tests/unit/protocols/conversation.h"

#define OK BYTES("\0\0\0\2\0\0\0")
#define FAILED BYTES("\xff\x28\4#42000no")
#define OLD_EOF BYTES("\xfe\0\0\2\0")
#define NEW_EOF BYTES("\xfe\0\0\2\0\0\0")
#define COLUMN BYTES("\3def\0\0\0\1a")
#define ROW JOIN(BYTES("\xfc\x2c\1"), repeat(BYTES("r"), 30), body(270))
#define PACKETS(first, ...) packets(first, (struct piece[]){ __VA_ARGS__, { 0 } })
#define COMMAND(literal) PACKETS(0, BYTES(literal))
#define EXECUTE(id) COMMAND("\x17" id "\0\1\0\0\0secret")
#define PREPARED(id) PACKETS(1, BYTES("\0" id "\1\0\0\0\0\0\0"), COLUMN, OLD_EOF)

static struct piece packets(int sequence, const struct piece *payloads)
{
	struct piece all = BYTES("");

	for (; payloads->bytes; payloads++)
		all = JOIN(all,
			   big_endian(__builtin_bswap32(payloads->length) | (sequence++ & 0xff), 4),
			   *payloads);
	return all;
}

static struct piece login(uint16_t capabilities, struct piece rest)
{
	return PACKETS(1, JOIN(big_endian(__builtin_bswap16(capabilities), 2),
			       BYTES("\0\0\0\0\0\1\x21"), repeat(BYTES("\0"), 23), rest));
}

TEST(test_statements_and_outcomes_survive_any_delivery)
{
	const struct round_trip trips[] = {
		{ COMMAND("\3SELECT \"secret\""),
		  PACKETS(1, BYTES("\1"), COLUMN, OLD_EOF, ROW, BYTES("\0"), OLD_EOF),
		  "SELECT ?: ok" },
		{ COMMAND("\3\0\1SELECT a"), PACKETS(1, BYTES("\1"), COLUMN, ROW, NEW_EOF),
		  "SELECT a: ok" },
		{ COMMAND("\3\2\1\0\1\xfe\0\1a\3\0\1b\6secret1234DO 1"), PACKETS(1, OK),
		  "DO ?: ok" },
		{ COMMAND("\3SELECT b"), PACKETS(1, BYTES("\1"), COLUMN, OLD_EOF, ROW, FAILED),
		  "SELECT b: error" },
		{ COMMAND("\3CALL p()"), PACKETS(1, BYTES("\0\0\0\x0a\0\0\0"), FAILED),
		  "CALL p(): error" },
		{ COMMAND("\3ALTER x"), PACKETS(1, BYTES("\xff\xff\xff\1\1"), OK), "ALTER x: ok" },
		{ JOIN(COMMAND("\x16SELECT ?"), EXECUTE("\xff\xff\xff\xff")),
		  JOIN(PREPARED("\7\0\0\0"), PACKETS(1, FAILED)),
		  "(prepare): ok | SELECT ?: error" },
		{ EXECUTE("\x09\0\0\0"), PACKETS(1, OK), "<old statement>: ok" },
		{ COMMAND("\x19\3\0\0\0"), BYTES(""), "(close): none" },
		{ COMMAND("\x0e"), PACKETS(1, OK), "(ping): ok" },
		{ COMMAND("\2secret"), PACKETS(1, FAILED), "(use database): error" },
	};

	assert_round_trips("mysql", trips, ARRAY_LEN(trips));
}

TEST(test_a_statement_is_known_by_its_id_until_it_is_closed)
{
	LISTENER(listener, false);

	client_says(&listener, JOIN(COMMAND("\x16SELECT a"), COMMAND("\x16SELECT b")));
	server_says(&listener, JOIN(PREPARED("\1\0\0\0"), PREPARED("\2\0\0\0")));
	decoder_resume(listener.decoder, true);
	client_says(&listener, JOIN(EXECUTE("\1\0\0\0"), COMMAND("\x19\2\0\0\0"),
				    EXECUTE("\2\0\0\0"), EXECUTE("\xff\xff\xff\xff")));
	assert_heard(&listener, "(prepare): ok | (prepare): ok | SELECT a: open | (close): none | "
				"<old statement>: open | <old statement>: open");
}

TEST(test_a_login_is_one_request_and_tls_ends_the_protocol)
{
	LISTENER(plain, false);
	LISTENER(tls, false);

	server_says(&plain, PACKETS(0, BYTES("\n8.0.36\0greeting")));
	client_says(&plain, login(0x200, BYTES("secret\0\0")));
	server_says(&plain, PACKETS(2, BYTES("\xfeplugin\0")));
	client_says(&plain, PACKETS(3, BYTES("secret")));
	server_says(&plain, PACKETS(4, FAILED));
	assert_heard(&plain, "(connect): error");
	assert_int_equal(feed(&tls, FROM_CLIENT, login(0xa00, BYTES("")), 0), DECODER_CONFUSED);
}

TEST(test_an_uploaded_file_holds_no_commands)
{
	LISTENER(listener, false);

	client_says(&listener, COMMAND("\3LOAD DATA"));
	server_says(&listener, PACKETS(1, BYTES("\xfbpath")));
	client_says(&listener, PACKETS(255, BYTES("a"), BYTES("\3SELECT secret"), BYTES("")));
	server_says(&listener, PACKETS(2, OK));
	assert_heard(&listener, "LOAD DATA: ok");
}

TEST(test_rows_that_outrun_the_decoder_are_a_success)
{
	LISTENER(listener, false);

	client_says(&listener, COMMAND("\3TABLE t"));
	assert_int_equal(feed(&listener, FROM_SERVER, PACKETS(1, BYTES("\1"), COLUMN), 9000),
			 DECODER_OUTRUN);
	assert_heard(&listener, "TABLE t: ok");
}

/* Its header reads as that of a Query, a Parse or a Bind. */
TEST(test_no_length_of_packet_is_taken_for_postgresql)
{
	for (size_t length = 0; length < 300; length++) {
		LISTENER(listener, false);

		client_says(&listener,
			    PACKETS(0, JOIN(BYTES("\x16SELECT 1"), repeat(BYTES(" "), length))));
		assert_heard(&listener, "(prepare): open");
		assert_string_equal(decoder_protocol(listener.decoder), "mysql");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_statements_and_outcomes_survive_any_delivery),
		cmocka_unit_test(test_a_statement_is_known_by_its_id_until_it_is_closed),
		cmocka_unit_test(test_a_login_is_one_request_and_tls_ends_the_protocol),
		cmocka_unit_test(test_an_uploaded_file_holds_no_commands),
		cmocka_unit_test(test_rows_that_outrun_the_decoder_are_a_success),
		cmocka_unit_test(test_no_length_of_packet_is_taken_for_postgresql),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
