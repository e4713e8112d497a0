#include "profile/file/bounds.h"

/* The position of the quote that closes the string at `at`, or at least `size`. */
static size_t string_end(const char *json, size_t size, size_t at)
{
	for (at++; at < size && json[at] != '"'; at++)
		if (json[at] == '\\')
			at++;
	return at;
}

static int refuse(const char *name, int limit, const char *what, struct error *err)
{
	return fail(err, ERROR_USAGE, "cannot read %s: it has more than the limit of %d %s.", name,
		    limit, what);
}

int profile_check_bounds(const char *name, const char *json, size_t size, struct error *err)
{
	int depth = 0, containers = 0, commas = 0;

	for (size_t at = 0; at < size; at++) {
		switch (json[at]) {
		case '"':
			at = string_end(json, size, at);
			break;
		case '{':
		case '[':
			if (++depth > PROFILE_MAX_DEPTH)
				return refuse(name, PROFILE_MAX_DEPTH, "levels of nesting", err);
			if (++containers > PROFILE_MAX_CONTAINERS)
				return refuse(name, PROFILE_MAX_CONTAINERS, "objects and arrays",
					      err);
			break;
		case '}':
		case ']':
			if (--depth <= 0)
				return 0;
			break;
		case ',':
			if (++commas >= PROFILE_MAX_VALUES)
				return refuse(name, PROFILE_MAX_VALUES, "values", err);
			break;
		default:
			break;
		}
	}
	return 0;
}
