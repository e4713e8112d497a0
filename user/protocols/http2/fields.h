/* What the fields of a header block say of a request of HTTP/2 or gRPC, or of its outcome. */
#pragma once

#include "protocols/names/name.h"

enum content {
	CONTENT_UNSEEN,
	CONTENT_GRPC,
	CONTENT_OTHER
};

/* All zeroes is before the first field. */
struct request_fields {
	bool has_unknown, has_method;
	bool is_procedure; /* `path` has the shape of gRPC's, and is as it was sent */
	enum content content;
	const char *method;
	struct name path;
};

struct reply_fields {
	bool has_unknown, has_grpc_status, grpc_failed;
	uint16_t status;
};

/* For hpack_read(). The context is the struct of the same name. */
void request_fields_add(void *context, struct piece name, struct piece value);
void reply_fields_add(void *context, struct piece name, struct piece value);

/* `so_far` is whether the connection's last request was. */
bool request_fields_are_grpc(const struct request_fields *fields, bool so_far);
/* The text is in `name` or `fields`. */
struct decoded_request request_fields_name(const struct request_fields *fields, bool is_grpc,
					   struct name *name);
