#include "tests/unit/protocols/conversation.h"

#define RECORDINGS "tests/fuzz/seeds/decoder/"

static void assert_recording(const char *file, const char *protocol, const char *expected)
{
	AUTO_FREE char *path = xasprintf(RECORDINGS "%s", file);
	AUTO_FCLOSE FILE *stream = fopen(path, "rb");
	uint8_t bytes[8192];

	assert_non_null(stream);

	struct piece recording = { .bytes = bytes,
				   .length = fread(bytes, 1, sizeof(bytes), stream) };

	for (size_t step = 1; step < sizeof(bytes); step *= 3) {
		struct listener listener = replay(recording, step);

		assert_heard(&listener, expected);
		assert_string_equal(decoder_protocol(listener.decoder), protocol);
		assert_true(decoder_is_idle(listener.decoder));
		listener_free(&listener);
	}
}

/* Each of them sent "hunter2" wherever it could. */
TEST(test_recordings_of_real_clients_give_what_they_sent)
{
	assert_recording("psql", "postgresql",
			 "(connect): ok | (connect): ok | create table t (id int, pin text): ok | "
			 "insert into t values (?, ?): ok | select * from t where id in (?): ok | "
			 "select ?/?: error | copy t from stdin: ok");
	assert_recording("pgbench", "postgresql",
			 "(connect): ok | (prepare): ok | (prepare): ok | select pin from t where "
			 "id = ?: ok | update t set pin = ? where id = ?: ok | select pin from t "
			 "where id = ?: ok | update t set pin = ? where id = ?: ok");
	assert_recording(
		"mariadb", "mysql",
		"(connect): ok | create database d: ok | SELECT DATABASE(): ok | (use database): "
		"ok | select ?, ?: ok | select nothing: error | select (select seq from seq_1_to_2 "
		"where seq <= s.seq) from seq_1_to_3 s: error | (quit): none");
	assert_recording("redis-cli", "resp", "HELLO: ok | CONFIG GET: ok | CONFIG GET: ok");
	assert_recording("memcached", "memcached",
			 "set: ok | get: ok | incr: error | mg: none | mn: ok");
	assert_recording("etcdctl", "grpc", "/etcdserverpb.KV/Put: ok");
	assert_recording("etcdctl-error", "grpc", "/etcdserverpb.Lease/LeaseRevoke: error");
	assert_recording("h2load", "http2",
			 "GET /index.html: ok | GET /users/{id}: ok | GET /index.html: ok | GET "
			 "/users/{id}: ok");
	assert_recording("nginx-fastcgi", "fastcgi", "POST /orders/{id}: error");
	assert_recording("dnsperf", "dns", "AAAA: ok");
}

TEST(test_other_protocols_are_not_named)
{
	const struct piece others[] = {
		BYTES("\x16\3\1\2\0\1\0\1\xfc\3\3 a TLS hello"),
		BYTES("\x17\3\3\0\x20 a TLS record"),
		BYTES("SSH-2.0-OpenSSH_9.2\r\n"),
		BYTES("EHLO example.org\r\n"),
		BYTES("AUTH PLAIN secret\r\n"),
		BYTES("OPTIONS * RTSP/1.0\r\n"),
		BYTES("SECRET / HTTP/1.1\r\n\r\n"),
		BYTES("get / HTTP/1.1\r\n\r\n"),
		BYTES("CONNECT {\"user\":\"secret\"}\r\n"),
		BYTES("AMQP\0\0\x09\1"),
		BYTES("\x10\x0c\0\4MQTT\4\2\0\x3c\0\0"),
		BYTES("\x30\0\0\0\3\0\0\0\0\0\0\0\xdd\7\0\0\0\0\0\0\0 MongoDB"),
		BYTES("\0\0\0\x17\0\x12\0\3\0\0\0\1\0\5Kafka"),
		BYTES("{\"method\":\"secret\"}\n"),
	};

	for (size_t i = 0; i < ARRAY_LEN(others); i++) {
		LISTENER(listener, false);

		assert_int_equal(feed(&listener, FROM_CLIENT, others[i], 0), DECODER_CONFUSED);
		assert_heard(&listener, "");
	}
}

TEST(test_random_bytes_are_not_named)
{
	uint8_t bytes[600];

	for (int run = 0; run < 20000; run++) {
		LISTENER(listener, run % 4 == 0);

		for (size_t i = 0; i < sizeof(bytes); i++)
			bytes[i] = run % 2 ? roll(256) : ' ' + roll(95);
		assert_int_equal(feed(&listener, FROM_CLIENT,
				      (struct piece){ .bytes = bytes, .length = sizeof(bytes) }, 0),
				 DECODER_CONFUSED);
		assert_heard(&listener, "");
		assert_null(decoder_protocol(listener.decoder));
	}
}

TEST(test_detection_starts_over_after_confusion)
{
	LISTENER(listener, false);

	client_says(&listener, BYTES("PING\r\n"));
	assert_int_equal(feed(&listener, FROM_CLIENT, BYTES("secret\r\n"), 0), DECODER_CONFUSED);
	decoder_resume(listener.decoder, false);
	assert_null(decoder_protocol(listener.decoder));
	client_says(&listener, BYTES("GET / HTTP/1.1\r\n\r\n"));
	assert_heard(&listener, "PING: open | GET /: open");
}

TEST(test_the_end_of_an_unseen_reply_does_no_harm)
{
	LISTENER(listener, false);

	for (int i = 0; i < 2; i++) {
		server_says(&listener, BYTES("the end of a value\r\n-"));
		client_says(&listener, BYTES("PING\r\n"));
		server_says(&listener, BYTES("+PONG\r\n"));
		decoder_resume(listener.decoder, true);
	}
	assert_heard(&listener, "PING: ok | PING: ok");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_recordings_of_real_clients_give_what_they_sent),
		cmocka_unit_test(test_other_protocols_are_not_named),
		cmocka_unit_test(test_random_bytes_are_not_named),
		cmocka_unit_test(test_detection_starts_over_after_confusion),
		cmocka_unit_test(test_the_end_of_an_unseen_reply_does_no_harm),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
