#include "tests/unit/protocols/conversation.h"

#define OK BYTES("+OK\r\n")
#define MESSAGE "3\r\n$7\r\nmessage\r\n$1\r\nc\r\n$2\r\nhi\r\n"
#define CONFIRMED "3\r\n$9\r\nsubscribe\r\n$1\r\nc\r\n:1\r\n"

static struct piece command(const char *words)
{
	struct piece rest = piece_of(words), all = BYTES("");
	char line[32];
	int count = 0;

	for (struct piece word; (word = take_word(&rest)).length; count++) {
		snprintf(line, sizeof(line), "$%zu\r\n", word.length);
		all = JOIN(all, piece_of(line), word, BYTES("\r\n"));
	}
	snprintf(line, sizeof(line), "*%d\r\n", count);
	return JOIN(piece_of(line), all);
}

TEST(test_commands_and_outcomes_survive_any_delivery)
{
	struct piece value = JOIN(BYTES("$700\r\n"), body(700), BYTES("\r\n"));
	const struct round_trip trips[] = {
		{ command("get secret"), value, "GET: ok" },
		{ JOIN(BYTES("*3\r\n$3\r\nSET\r\n$0\r\n\r\n"), value), BYTES("-OOM\r\n"),
		  "SET: error" },
		{ command("Config get secret"), BYTES("%1\r\n+a\r\n~2\r\n_\r\n-no\r\n"),
		  "CONFIG GET: ok" },
		{ command("CLIENT secret"), BYTES("!2\r\nno\r\n"), "CLIENT: error" },
		{ command("COMMAND"), BYTES("*2\r\n*-1\r\n|1\r\n+a\r\n#t\r\n$-1\r\n"),
		  "COMMAND: ok" },
		{ command("secret GET"), BYTES("-ERR\r\n"), "(unknown command): error" },
		{ command("secret.get"), BYTES("-ERR\r\n"), "(unknown command): error" },
		{ command("json.get k"), BYTES("|1\r\n+ttl\r\n,1.5\r\n-no\r\n"),
		  "JSON.GET: error" },
		{ command("ACL CAT"), BYTES("*0\r\n"), "ACL CAT: ok" },
		{ command("ZUNIONSTORE a 1 b"), BYTES(">" MESSAGE "-no\r\n"),
		  "ZUNIONSTORE: error" },
		{ command("LRANGE k 0 2"), BYTES("*" MESSAGE), "LRANGE: ok" },
		{ command("SUBSCRIBE c d"), BYTES("*" CONFIRMED "*" MESSAGE "*" CONFIRMED),
		  "SUBSCRIBE: ok" },
		{ command("PSUBSCRIBE c"), BYTES(">" CONFIRMED), "PSUBSCRIBE: ok" },
		{ BYTES("PING\r\n"), BYTES("*" MESSAGE "-no\r\n"), "PING: error" },
		{ BYTES("GET secret\r\n"), BYTES(":1\r\n"), "GET: ok" },
		{ BYTES("set k secret\n"), OK, "SET: ok" },
		{ command("REPLCONF ACK 7"), BYTES(""), "REPLCONF ACK: none" },
	};

	assert_round_trips("resp", trips, ARRAY_LEN(trips));
}

TEST(test_commands_after_a_skipped_end_are_not_told)
{
	LISTENER(listener, false);

	assert_int_equal(feed(&listener, FROM_CLIENT,
			      BYTES("*2\r\n$3\r\nGET\r\n$1\r\nk\r\n*1\r\n$4\r\nPI"), 99),
			 DECODER_OUTRUN);
	assert_int_equal(feed(&listener, FROM_CLIENT, command("PING"), 0), DECODER_OUTRUN);
	server_says(&listener, OK);
	assert_heard(&listener, "GET: ok | <cut>: open");
}

TEST(test_a_pipeline_beyond_the_limit_is_counted_without_its_replies)
{
	LISTENER(listener, false);

	client_says(&listener, repeat(command("PING"), 4096));
	server_says(&listener, repeat(OK, 4096));
	assert_true(decoder_is_idle(listener.decoder));
	client_says(&listener, repeat(command("PING"), 5000));
	assert_int_equal(feed(&listener, FROM_SERVER, OK, 0), DECODER_OUTRUN);
	assert_int_equal(listener.requests.len, 4096 + 5000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_commands_and_outcomes_survive_any_delivery),
		cmocka_unit_test(test_commands_after_a_skipped_end_are_not_told),
		cmocka_unit_test(test_a_pipeline_beyond_the_limit_is_counted_without_its_replies),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
