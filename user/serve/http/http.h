/* An HTTP server that never blocks, run from its owner's loop. No client can hold up another. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "util/error.h"

#define HTTP_MAX_CLIENTS 64

enum http_status {
	STATUS_OK = 200,
	STATUS_BAD_REQUEST = 400,
	STATUS_UNAUTHORIZED = 401,
	STATUS_NOT_FOUND = 404,
	STATUS_METHOD_NOT_ALLOWED = 405,
	STATUS_INTERNAL_ERROR = 500,
	STATUS_NOT_IMPLEMENTED = 501,
	STATUS_UNAVAILABLE = 503,
};

struct http;
struct http_client;

/* Gets each GET and HEAD. It replies once, now or later; `client` is valid until then. */
typedef void http_handler(void *context, struct http_client *client, const char *path);

/* Takes over the listening socket, also when it fails. SIGPIPE must be ignored. */
struct http *http_open(int listener, http_handler *handler, void *context, struct error *err);
/* Readable when http_step() has work. */
int http_fd(const struct http *http);
/* Does what can be done now. Returns the seconds after which it must be called again. */
double http_step(struct http *http);
/* Every request must have had its reply. */
void http_close(struct http *http);

/* Gets a decoded key, and its value or NULL. False ends the visit. */
typedef bool http_parameter_visitor(void *context, const char *key, const char *value);
void http_visit_parameters(const struct http_client *client, http_parameter_visitor *visit,
			   void *context);
/* Of the request. NULL if it has none. */
const char *http_header(const struct http_client *client, const char *name);
/* Whether a client that waits for its reply has closed its side. */
bool http_has_left(const struct http_client *client);

/* For the reply that follows. */
void http_add_header(struct http_client *client, const char *name, const char *value);
void http_reply(struct http_client *client, enum http_status status, const char *content_type,
		const void *body, size_t size);
/* Replies with a line of text. */
void http_say(struct http_client *client, enum http_status status, const char *text);
/* Replies with the whole file, and takes over `fd`. */
void http_send_file(struct http_client *client, const char *content_type, int fd);
