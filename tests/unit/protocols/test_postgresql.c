#include "tests/unit/protocols/conversation.h"

#include "protocols/sql/statements.h"

#define SYNC message('S', BYTES(""))
#define READY message('Z', BYTES("I"))
#define COMPLETE message('C', BYTES("SELECT 1\0"))
#define FAILED message('E', BYTES("SERROR\0\0"))
#define PARSED message('1', BYTES(""))
#define ROW message('D', body(300))

static struct piece message(char type, struct piece content)
{
	return JOIN(big_endian(type, 1), big_endian(content.length + 4, 4), content);
}

static struct piece query(const char *text)
{
	return message('Q', JOIN(piece_of(text), BYTES("\0")));
}

static struct piece parse(const char *statement, const char *text)
{
	return message('P',
		       JOIN(piece_of(statement), BYTES("\0"), piece_of(text), BYTES("\0\0\0")));
}

static struct piece run(const char *statement)
{
	return JOIN(message('B', JOIN(BYTES("portal\0"), piece_of(statement),
				      BYTES("\0\0\0\0\1\0\0\0\6secret\0\0"))),
		    message('E', BYTES("portal\0\0\0\0\0")));
}

TEST(test_statements_and_outcomes_survive_any_delivery)
{
	const struct round_trip trips[] = {
		{ query("SELECT * FROM t WHERE a = 'secret';"), JOIN(ROW, ROW, COMPLETE, READY),
		  "SELECT * FROM t WHERE a = ?: ok" },
		{ query("SELECT 1/a FROM t"), JOIN(ROW, FAILED, READY),
		  "SELECT ?/a FROM t: error" },
		{ query("BEGIN; DROP x"), JOIN(COMPLETE, FAILED, READY), "BEGIN; DROP x: error" },
		{ query("-- ping"), JOIN(message('I', BYTES("")), READY), "(empty statement): ok" },
		{ JOIN(parse("", "SELECT $1"), run(""), SYNC),
		  JOIN(PARSED, message('N', body(9)), ROW, COMPLETE, READY), "SELECT ?: ok" },
		{ JOIN(parse("a", "END"), SYNC, run("a"), run("a"), run("a"), SYNC),
		  JOIN(PARSED, READY, COMPLETE, FAILED, READY),
		  "(prepare): ok | END: ok | END: error | END: unknown" },
		{ JOIN(parse("b", "END"), message('H', BYTES("")), run("b"), SYNC),
		  JOIN(PARSED, COMPLETE, READY), "(prepare): ok | END: ok" },
		{ JOIN(parse("c", "END"), message('C', BYTES("Sc\0")), run("c"), SYNC),
		  JOIN(PARSED, FAILED, READY), "<old statement>: error" },
		{ JOIN(run("old"), SYNC), JOIN(COMPLETE, READY), "<old statement>: ok" },
		{ JOIN(message('C', BYTES("Sx\0")), SYNC), JOIN(message('3', BYTES("")), READY),
		  "(close): ok" },
		{ JOIN(query("COPY t FROM STDIN"), message('d', body(900)),
		       message('c', BYTES(""))),
		  JOIN(message('G', body(3)), COMPLETE, READY), "COPY t FROM STDIN: ok" },
	};

	assert_round_trips("postgresql", trips, ARRAY_LEN(trips));
}

TEST(test_each_round_of_a_login_is_a_connect)
{
	LISTENER(listener, false);

	client_says(&listener, BYTES("\0\0\0\x15\0\3\0\0user\0secret\0\0"));
	server_says(&listener, message('R', BYTES("\0\0\0\3")));
	client_says(&listener, message('p', BYTES("secret\0")));
	server_says(&listener, FAILED);
	assert_heard(&listener, "(connect): ok | (connect): error");
}

TEST(test_tls_is_not_decoded)
{
	LISTENER(listener, false);

	client_says(&listener, BYTES("\0\0\0\x08\x04\xd2\x16\x2f"));
	assert_int_equal(feed(&listener, FROM_SERVER, BYTES("S"), 0), DECODER_CONFUSED);
	assert_int_equal(feed(&listener, FROM_CLIENT, query("END"), 0), DECODER_CONFUSED);
	assert_heard(&listener, "(connect): ok");
}

TEST(test_rows_that_outrun_the_decoder_are_a_success)
{
	LISTENER(listener, false);

	client_says(&listener, query("TABLE t"));
	assert_int_equal(feed(&listener, FROM_SERVER, ROW, 9000), DECODER_OUTRUN);
	assert_heard(&listener, "TABLE t: ok");
}

TEST(test_an_error_that_overtakes_its_execute_still_fails_it)
{
	LISTENER(listener, false);

	client_says(&listener, parse("", "SELECT x"));
	server_says(&listener, FAILED);
	client_says(&listener, JOIN(run(""), SYNC));
	server_says(&listener, READY);
	assert_heard(&listener, "SELECT x: error");
}

TEST(test_missed_traffic_loses_only_the_unnamed_statement)
{
	LISTENER(listener, false);

	client_says(&listener, JOIN(parse("", "BEGIN"), parse("a", "END")));
	decoder_resume(listener.decoder, false);
	client_says(&listener, run(""));
	decoder_resume(listener.decoder, true);
	client_says(&listener, JOIN(run(""), run("a")));
	assert_heard(&listener, "BEGIN: open | <old statement>: open | END: open");
}

TEST(test_the_statement_used_longest_ago_makes_room)
{
	LISTENER(listener, false);
	char name[16];

	for (int i = 0; i <= MOST_STATEMENTS; i++) {
		snprintf(name, sizeof(name), "s%d", i);
		client_says(&listener, parse(name, "END"));
		if (i == 9)
			client_says(&listener, run("s0"));
	}
	client_says(&listener, JOIN(run("s0"), run("s1")));
	assert_heard(&listener, "END: open | END: open | <old statement>: open");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_statements_and_outcomes_survive_any_delivery),
		cmocka_unit_test(test_each_round_of_a_login_is_a_connect),
		cmocka_unit_test(test_tls_is_not_decoded),
		cmocka_unit_test(test_rows_that_outrun_the_decoder_are_a_success),
		cmocka_unit_test(test_an_error_that_overtakes_its_execute_still_fails_it),
		cmocka_unit_test(test_missed_traffic_loses_only_the_unnamed_statement),
		cmocka_unit_test(test_the_statement_used_longest_ago_makes_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
