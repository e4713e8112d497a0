#include "tests/unit/protocols/conversation.h"

#include <nghttp2/nghttp2.h>

#define PREFACE BYTES("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
#define CALL(path) ":method POST :path " path " content-type application/grpc"
#define GRPC_REPLY ":status 200 content-type application/grpc"
#define ENCODER(name)                                                                              \
	__attribute__((cleanup(free_encoder))) nghttp2_hd_deflater *name = new_encoder()

enum {
	DATA = 0,
	HEADERS = 1,
	RST_STREAM = 3,
	SETTINGS = 4,
	PUSH_PROMISE = 5,
	CONTINUATION = 9
};
enum {
	END_STREAM = 1,
	END_HEADERS = 4,
	PADDED = 8,
	PRIORITY = 0x20
};

static nghttp2_hd_deflater *new_encoder(void)
{
	nghttp2_hd_deflater *encoder;

	assert_int_equal(nghttp2_hd_deflate_new(&encoder, 65536), 0);
	return encoder;
}

static void free_encoder(nghttp2_hd_deflater **encoder)
{
	nghttp2_hd_deflate_del(*encoder);
}

/* From names and values that spaces divide. */
static struct piece encode(nghttp2_hd_deflater *encoder, const char *fields)
{
	struct piece rest = piece_of(fields);
	nghttp2_nv pairs[8];
	size_t count = 0;
	uint8_t *block = scratch(512);

	while (rest.length) {
		struct piece name = take_word(&rest), value = take_word(&rest);

		pairs[count++] = (nghttp2_nv){ (uint8_t *)name.bytes, (uint8_t *)value.bytes,
					       name.length, value.length, 0 };
	}
	return (struct piece){ .bytes = block,
			       .length = nghttp2_hd_deflate_hd(encoder, block, 512, pairs, count) };
}

static struct piece frame(int type, int flags, uint32_t stream, struct piece payload)
{
	return JOIN(big_endian(payload.length, 3), big_endian(type << 8 | flags, 2),
		    big_endian(stream, 4), payload);
}

static struct piece headers(nghttp2_hd_deflater *encoder, int flags, uint32_t stream,
			    const char *fields)
{
	return frame(HEADERS, flags | END_HEADERS, stream, encode(encoder, fields));
}

static struct piece divided_headers(nghttp2_hd_deflater *encoder, int flags, uint32_t stream,
				    const char *fields)
{
	struct piece block = encode(encoder, fields), first = take(&block, roll(block.length + 1));

	return JOIN(frame(HEADERS, flags | PADDED | PRIORITY, stream,
			  JOIN(BYTES("\2\0\0\0\0\1"), first, BYTES("\0\0"))),
		    frame(CONTINUATION, END_HEADERS, stream, block));
}

TEST(test_streams_and_outcomes_survive_any_delivery)
{
	static const struct {
		const char *request, *reply, *trailers, *protocol, *name, *outcome;
	} kinds[] = {
		{ ":method GET :path /users/7?secret cookie secret", ":status 404", NULL, "http2",
		  "GET /users/{id}", "ok" },
		{ ":path /shop.Cart/Add7777 :method PUT", ":status 503", "a b", "http2",
		  "PUT /shop.Cart/{id}", "error" },
		{ ":method CONNECT :authority secret", ":status 200", NULL, "http2", "CONNECT",
		  "ok" },
		{ CALL("/shop.v1.Cart/Add"), GRPC_REPLY, "grpc-status 0", "grpc",
		  "/shop.v1.Cart/Add", "ok" },
		{ CALL("/Cart/Pay"), GRPC_REPLY, "grpc-status 14", "grpc", "/Cart/Pay", "error" },
		{ CALL("/shop.Cart/a1b2c3d4"), GRPC_REPLY, "grpc-status 12", "grpc",
		  "/shop.Cart/{id}", "error" },
	};

	for (int run = 0; run < 200; run++) {
		LISTENER(listener, false);
		ENCODER(client);
		ENCODER(server);
		size_t chosen[8], longest = 1 << roll(12);

		server_says(&listener, frame(SETTINGS, 0, 0, BYTES("")));
		deliver(&listener, FROM_CLIENT, PREFACE, longest);
		for (size_t i = 0; i < ARRAY_LEN(chosen); i++) {
			nghttp2_hd_deflate_change_table_size(client, roll(2) << roll(17));
			chosen[i] = roll(ARRAY_LEN(kinds));
			deliver(&listener, FROM_CLIENT,
				JOIN(divided_headers(client, 0, 2 * i + 1,
						     kinds[chosen[i]].request),
				     frame(DATA, 0, 2 * i + 1, body(500))),
				longest);
			deliver(&listener, FROM_CLIENT,
				headers(client, END_STREAM, 2 * i + 1, "c d"), longest);
		}
		assert_int_equal(listener.requests.len, ARRAY_LEN(chosen));
		for (size_t turn = 0; turn < ARRAY_LEN(chosen); turn++) {
			size_t i = (3 * turn + run) % ARRAY_LEN(chosen), stream = 2 * i + 1;
			const char *trailers = kinds[chosen[i]].trailers;
			const struct heard *heard = &listener.requests.items[i];

			deliver(&listener, FROM_SERVER, headers(server, 0, stream, ":status 103"),
				longest);
			deliver(&listener, FROM_SERVER,
				frame(PUSH_PROMISE, END_HEADERS, stream,
				      JOIN(BYTES("\0\0\0\2"), encode(server, "e f"))),
				longest);
			deliver(&listener, FROM_SERVER,
				divided_headers(server, 0, stream, kinds[chosen[i]].reply),
				longest);
			assert_string_equal(heard->outcome, "open");
			deliver(&listener, FROM_SERVER, frame(DATA, !trailers, stream, body(500)),
				longest);
			if (trailers)
				deliver(&listener, FROM_SERVER,
					divided_headers(server, END_STREAM, stream, trailers),
					longest);
			assert_string_equal(heard->protocol, kinds[chosen[i]].protocol);
			assert_string_equal(heard->name, kinds[chosen[i]].name);
			assert_string_equal(heard->outcome, kinds[chosen[i]].outcome);
		}
		assert_true(decoder_is_idle(listener.decoder));
	}
}

/* nghttp2 never indexes a path, as Go does. 0x44 adds one to the table, and 0xbe is the newest. */
TEST(test_an_old_connection_names_only_the_paths_that_it_has_seen)
{
	LISTENER(listener, false);

	client_says(&listener, frame(HEADERS, END_HEADERS, 101, BYTES("\x82\xbe")));
	client_says(&listener,
		    frame(HEADERS, END_HEADERS, 103, BYTES("\x83\x44\x0e/shop.Cart/Add\xc5")));
	client_says(&listener, frame(HEADERS, END_HEADERS, 105, BYTES("\x83\xbe\xc5")));
	client_says(&listener, frame(HEADERS, END_HEADERS, 107, BYTES("\x83\xbf\xc5")));
	decoder_resume(listener.decoder, true);
	client_says(&listener, frame(HEADERS, END_HEADERS, 201, BYTES("\x83\xbe\xc5")));
	assert_heard(&listener, "<old connection>: open | /shop.Cart/Add: open | /shop.Cart/Add: "
				"open | <old connection>: open | <old connection>: open");
	assert_string_equal(listener.requests.items[0].protocol, "http2");
	assert_string_equal(listener.requests.items[3].protocol, "grpc");
}

TEST(test_an_outcome_in_an_old_entry_is_unknown)
{
	LISTENER(listener, false);
	ENCODER(client);
	ENCODER(server);

	encode(server, ":status 503 server x grpc-status 0");
	client_says(&listener, headers(client, 0, 1, ":method GET :path /"));
	client_says(&listener, headers(client, 0, 3, ":method GET :path /"));
	client_says(&listener, headers(client, 0, 5, CALL("/a.B/C")));
	server_says(&listener, headers(server, END_STREAM, 1, ":status 503"));
	server_says(&listener, headers(server, END_STREAM, 3, ":status 200 server x"));
	server_says(&listener, headers(server, 0, 5, GRPC_REPLY));
	server_says(&listener, headers(server, END_STREAM, 5, "grpc-status 0"));
	assert_heard(&listener, "GET /: unknown | GET /: ok | /a.B/C: unknown");
}

TEST(test_a_reset_is_an_error_unless_it_cancels)
{
	LISTENER(listener, false);

	client_says(&listener, frame(HEADERS, END_HEADERS, 1, BYTES("\x82\x84")));
	client_says(&listener, frame(HEADERS, END_HEADERS, 3, BYTES("\x82\x84")));
	client_says(&listener, frame(RST_STREAM, 0, 1, BYTES("\0\0\0\x08")));
	server_says(&listener, frame(RST_STREAM, 0, 3, BYTES("\0\0\0\x07")));
	assert_heard(&listener, "GET /: ok | GET /: error");
}

TEST(test_streams_are_counted_when_their_headers_cannot_be_decoded)
{
	LISTENER(listener, false);

	client_says(&listener, frame(HEADERS, END_HEADERS, 1, BYTES("\x82\xff\xff\1")));
	client_says(&listener, frame(HEADERS, END_HEADERS, 3, BYTES("\x82\x84")));
	assert_heard(&listener, "<old connection>: open | GET /: open");
	for (int i = 2; i < 50; i++)
		client_says(&listener, frame(HEADERS, END_HEADERS, 2 * i + 1, BYTES("\x80")));
	assert_int_equal(listener.requests.len, 50);
	assert_string_equal(listener.requests.items[49].name, "<old connection>");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_streams_and_outcomes_survive_any_delivery),
		cmocka_unit_test(test_an_old_connection_names_only_the_paths_that_it_has_seen),
		cmocka_unit_test(test_an_outcome_in_an_old_entry_is_unknown),
		cmocka_unit_test(test_a_reset_is_an_error_unless_it_cancels),
		cmocka_unit_test(test_streams_are_counted_when_their_headers_cannot_be_decoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
