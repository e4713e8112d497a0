#include "profile/file/load.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "profile/file/builder.h"
#include "util/alloc.h"
#include "util/input.h"

#define HOW_TO_SAVE "Save one with perfbpf -o FILE."

static int foreign(const char *name, const char *why, struct error *err)
{
	return fail(err, ERROR_USAGE, "%s is not a perfbpf profile: %s. " HOW_TO_SAVE, name, why);
}

static int check_start(const char *name, const char *json, size_t size, struct error *err)
{
	size_t at = 0;

	while (at < size && isspace((unsigned char)json[at]))
		at++;
	if (at == size)
		return foreign(name, "it is empty", err);
	return json[at] == '{' ? 0 : foreign(name, "it is not a JSON object", err);
}

static size_t line_at(const char *json, size_t offset)
{
	size_t line = 1;

	for (size_t at = 0; at < offset; at++)
		line += json[at] == '\n';
	return line;
}

static int parse(const char *name, const char *json, size_t size, struct builder *builder,
		 struct error *err)
{
	yajl_handle parser = must(yajl_alloc(&builder_callbacks, NULL, builder));
	int result = 0;

	if (yajl_parse(parser, (const unsigned char *)json, size) != yajl_status_ok) {
		unsigned char *why = must(yajl_get_error(parser, false, NULL, 0));

		result = fail(err, ERROR_USAGE,
			      "%s is not valid JSON: line %zu: %.*s. Copy or save it again.", name,
			      line_at(json, MIN(yajl_get_bytes_consumed(parser), size)),
			      (int)strcspn((const char *)why, ".\n"), why);
		yajl_free_error(parser, why);
	} else if (builder->depth) {
		result = fail(err, ERROR_USAGE,
			      "%s is cut short at line %zu. Copy or save it again.", name,
			      line_at(json, size));
	} else if (yajl_complete_parse(parser) != yajl_status_ok) {
		result = foreign(name, "more follows its end", err);
	}
	yajl_free(parser);
	return result;
}

static int check_content(const char *name, const struct builder *builder, struct error *err)
{
	if (builder->format < 1)
		return foreign(name, "it has no \"format\" number", err);
	if (builder->format > PROFILE_FORMAT)
		return fail(
			err, ERROR_USAGE,
			"%s has format %lld, and this perfbpf reads up to %d. Use a newer perfbpf.",
			name, builder->format, PROFILE_FORMAT);
	if (builder->fault)
		return fail(err, ERROR_USAGE, "%s is not a valid profile: %s. " HOW_TO_SAVE, name,
			    builder->fault);
	return profile_check_stacks(name, builder->profile, err);
}

int profile_parse(const char *name, const char *json, size_t size, struct profile *profile,
		  struct error *err)
{
	if (check_start(name, json, size, err) || profile_check_bounds(name, json, size, err))
		return -1;

	struct builder builder = { .profile = profile };
	int result = parse(name, json, size, &builder, err) ?: check_content(name, &builder, err);

	builder_free(&builder);
	if (result)
		profile_free(profile);
	return result;
}

int profile_load(const char *path, struct profile *profile, struct error *err)
{
	size_t size;
	AUTO_FREE char *json = input_read(path, PROFILE_MAX_MB, &size, err);

	return json ? profile_parse(input_name(path), json, size, profile, err) : -1;
}
