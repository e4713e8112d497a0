#include "protocols/names/path.h"

#include "protocols/names/segment.h"
#include "util/alloc.h"

static const char *const methods[] = {
	"GET",	   "POST",	 "PUT",	  "DELETE",   "HEAD",	    "PATCH",	"OPTIONS",
	"CONNECT", "TRACE",	 "QUERY", "PURGE",    "BAN",	    "PROPFIND", "PROPPATCH",
	"MKCOL",   "MKCALENDAR", "COPY",  "MOVE",     "LOCK",	    "UNLOCK",	"REPORT",
	"SEARCH",  "ACL",	 "MERGE", "CHECKOUT", "MKACTIVITY", "LINK",	"UNLINK",
};

const char *http_method(struct piece word)
{
	for (size_t i = 0; i < ARRAY_LEN(methods); i++)
		if (peek(word, 0) == methods[i][0] && piece_is(word, methods[i]))
			return methods[i];
	return NULL;
}

/* A matrix parameter's value may hold slashes, so nothing after one is trusted. */
static bool is_in_path(int c)
{
	return c != '?' && c != '#' && c != ';';
}

static bool is_in_authority(int c)
{
	return c != '/' && c != '?' && c != '#';
}

/* A password may hold a slash that should have been escaped. */
static void take_origin(struct piece *target)
{
	const uint8_t *at_sign;
	struct piece rest;

	take_while(target, is_letter);
	if (!take_prefix(target, "://")) {
		take(target, target->length);
		return;
	}
	rest = *target;
	rest = take_until(&rest, '?');
	at_sign = memrchr(rest.bytes, '@', rest.length);
	if (at_sign && memchr(rest.bytes, ':', at_sign - rest.bytes))
		take(target, at_sign - rest.bytes);
	take_while(target, is_in_authority);
}

bool name_add_path(struct name *name, struct piece target)
{
	if (piece_is(target, "*")) {
		name_add(name, "*");
		return true;
	}
	if (peek(target, 0) != '/')
		take_origin(&target);

	struct piece path = take_while(&target, is_in_path);

	if (target.cut && !target.length)
		return false;
	take_prefix(&path, "/");
	path.ran_out = false;
	for (int depth = 0; !path.ran_out; depth++) {
		name_add(name, "/");
		if (depth == DEEPEST_PATH) {
			name_add(name, path.length ? ELLIPSIS : "");
			break;
		}

		struct piece segment = take_until(&path, '/');

		if (segment_is_plain(segment))
			name_add_piece(name, segment);
		else
			name_add_id(name, segment);
	}
	return true;
}

struct decoded_request http_request(struct name *name, const char *method, const char *path)
{
	if (!method)
		return (struct decoded_request){ .name = "(unknown method)" };
	if (!strcmp(method, "CONNECT"))
		return (struct decoded_request){ .name = method };
	if (!path)
		return (struct decoded_request){ .unnamed = UNNAMED_CUT };
	name_clear(name);
	name_add(name, method);
	name_add(name, " ");
	name_add(name, path);
	return (struct decoded_request){ .name = name->text, .is_route = path[0] == '/' };
}
