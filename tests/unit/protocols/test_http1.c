#include "tests/unit/protocols/conversation.h"

#define GET BYTES("GET / HTTP/1.1\r\n\r\n")
#define REPLY(status) BYTES("HTTP/1.1 " status "\r\nContent-Length: 0\r\n\r\n")

TEST(test_requests_and_outcomes_survive_any_delivery)
{
	struct piece chunks = JOIN(BYTES("Transfer-Encoding: gzip, Chunked\r\n\r\n12c;x=y\r\n"),
				   body(300), BYTES("\r\n0\r\nTrailer: 1\r\n\r\n"));
	const struct round_trip trips[] = {
		{ BYTES("GET /users/42?key=secret HTTP/1.1\r\nCookie: secret\r\n\r\n"),
		  REPLY("404 No"), "GET /users/{id}: ok" },
		{ JOIN(BYTES("POST /orders HTTP/1.1\r\ncontent-length:  900 \r\n\r\n"), body(900)),
		  JOIN(BYTES("HTTP/1.0 500\r\nContent-Length: 70\r\n\r\n"), body(70)),
		  "POST /orders: error" },
		{ JOIN(BYTES("PUT /files HTTP/1.1\r\n"), chunks),
		  JOIN(BYTES("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 503 Busy\r\n"), chunks),
		  "PUT /files: error" },
		{ BYTES("HEAD / HTTP/1.1\n\n"),
		  BYTES("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n"), "HEAD /: ok" },
		{ BYTES("\r\nOPTIONS * HTTP/1.1\r\n\r\n"), BYTES("HTTP/1.1 204 None\r\n\r\n"),
		  "OPTIONS *: ok" },
		{ BYTES("PURGE http://ann:secret@host:80/news HTTP/1.1\r\n\r\n"),
		  BYTES("HTTP/1.1 304 Same\r\nContent-Length: 9\r\n\r\n"), "PURGE /news: ok" },
		{ BYTES("CONNECT host:443 HTTP/1.1\r\n\r\n"), REPLY("502 Bad"), "CONNECT: error" },
		{ JOIN(BYTES("GET /find?"), repeat(BYTES("q"), 5000),
		       BYTES(" HTTP/1.1\r\nCookie: "), repeat(BYTES("c"), 500), BYTES("\r\n\r\n")),
		  REPLY("200 OK"), "GET /find: ok" },
	};

	assert_round_trips("http", trips, ARRAY_LEN(trips));
}

TEST(test_a_tunnel_or_an_upgrade_ends_the_protocol)
{
	LISTENER(tunnel, false);
	LISTENER(upgrade, false);

	client_says(&tunnel, BYTES("CONNECT host:443 HTTP/1.1\r\n\r\n"));
	assert_int_equal(feed(&tunnel, FROM_SERVER, REPLY("200 OK"), 0), DECODER_CONFUSED);
	assert_int_equal(feed(&tunnel, FROM_CLIENT, GET, 0), DECODER_CONFUSED);
	assert_heard(&tunnel, "CONNECT: ok");
	client_says(&upgrade, GET);
	assert_int_equal(feed(&upgrade, FROM_SERVER, REPLY("101 Go"), 0), DECODER_CONFUSED);
	assert_heard(&upgrade, "GET /: ok");
}

TEST(test_a_cut_path_has_no_name_and_a_cut_query_does_not_matter)
{
	LISTENER(listener, false);

	assert_int_equal(feed(&listener, FROM_CLIENT, BYTES("GET /reset/abc"), 40), DECODER_OUTRUN);
	decoder_resume(listener.decoder, false);
	assert_int_equal(feed(&listener, FROM_CLIENT, BYTES("GET /find?q=a"), 40), DECODER_OUTRUN);
	server_says(&listener, REPLY("200 OK"));
	assert_heard(&listener, "<cut>: open | GET /find: ok");
}

TEST(test_requests_are_told_after_the_server_is_outrun)
{
	LISTENER(listener, false);

	client_says(&listener, GET);
	assert_int_equal(feed(&listener, FROM_SERVER, BYTES(""), 5000), DECODER_OUTRUN);
	client_says(&listener, GET);
	assert_int_equal(feed(&listener, FROM_SERVER, REPLY("200 OK"), 0), DECODER_OUTRUN);
	decoder_resume(listener.decoder, false);
	client_says(&listener, GET);
	server_says(&listener, REPLY("500 No"));
	assert_heard(&listener, "GET /: unknown | GET /: open | GET /: error");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_requests_and_outcomes_survive_any_delivery),
		cmocka_unit_test(test_a_tunnel_or_an_upgrade_ends_the_protocol),
		cmocka_unit_test(test_a_cut_path_has_no_name_and_a_cut_query_does_not_matter),
		cmocka_unit_test(test_requests_are_told_after_the_server_is_outrun),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
