#include "protocols/http2/fields.h"

#include "protocols/names/path.h"

#define LONGEST_IDENTIFIER 64
#define MOST_DIGITS 3 /* as in v1beta1 or Sha256; more make an id */

static bool is_in_identifier(int c)
{
	return is_letter(c) || is_digit(c) || c == '_';
}

static bool take_identifier(struct piece *from)
{
	struct piece identifier = take_while(from, is_in_identifier);
	size_t digits = 0;

	for (size_t i = 0; i < identifier.length; i++)
		digits += is_digit(identifier.bytes[i]);
	return is_letter(peek(identifier, 0)) && identifier.length <= LONGEST_IDENTIFIER &&
	       digits <= MOST_DIGITS;
}

/* "/package.Service/Method", with any number of packages. */
static bool is_procedure(struct piece path)
{
	if (path.length > LONGEST_NAME || !take_prefix(&path, "/"))
		return false;
	do {
		if (!take_identifier(&path))
			return false;
	} while (take_prefix(&path, "."));
	return take_prefix(&path, "/") && take_identifier(&path) && !path.length;
}

void request_fields_add(void *context, struct piece name, struct piece value)
{
	struct request_fields *fields = context;

	if (!name.length) {
		fields->has_unknown = true;
	} else if (piece_is(name, ":method")) {
		fields->has_method = true;
		fields->method = http_method(value);
	} else if (piece_is(name, ":path")) {
		name_clear(&fields->path);
		fields->is_procedure = is_procedure(value);
		if (fields->is_procedure)
			name_add_piece(&fields->path, value);
		else
			name_add_path(&fields->path, value);
	} else if (piece_is(name, "content-type")) {
		/* The status of gRPC-Web is in the body. */
		bool is_grpc = take_prefix(&value, "application/grpc") && peek(value, 0) != '-';

		fields->content = is_grpc ? CONTENT_GRPC : CONTENT_OTHER;
	}
}

void reply_fields_add(void *context, struct piece name, struct piece value)
{
	struct reply_fields *fields = context;
	uint64_t status;

	if (!name.length) {
		fields->has_unknown = true;
	} else if (piece_is(name, ":status") && value.length == 3 &&
		   piece_number(value, 10, &status)) {
		fields->status = status;
	} else if (piece_is(name, "grpc-status")) {
		fields->has_grpc_status = true;
		fields->grpc_failed = !piece_is(value, "0");
	}
}

bool request_fields_are_grpc(const struct request_fields *fields, bool so_far)
{
	if (fields->content != CONTENT_UNSEEN || !fields->has_unknown)
		return fields->content == CONTENT_GRPC;
	if (fields->has_method && (!fields->method || strcmp(fields->method, "POST") != 0))
		return false;
	if (!fields->path.length)
		return so_far;

	const char *last_dot = strrchr(fields->path.text, '.');

	return fields->is_procedure && last_dot && is_upper(last_dot[1]);
}

struct decoded_request request_fields_name(const struct request_fields *fields, bool is_grpc,
					   struct name *name)
{
	const char *path = fields->path.length ? fields->path.text : NULL;
	struct decoded_request request;
	struct name hidden;

	if (is_grpc && path)
		return (struct decoded_request){ .name = path };
	if (fields->is_procedure) {
		name_clear(&hidden);
		name_add_path(&hidden, piece_of(fields->path.text));
		path = hidden.text;
	}
	request = http_request(name, fields->method, path);
	if (fields->has_unknown && (!fields->has_method || !request.name))
		return (struct decoded_request){ .unnamed = UNNAMED_OLD_CONNECTION };
	return request;
}
