#include "profile/file/load.h"

#include <ctype.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "profile/fields.h"
#include "profile/file/bounds.h"
#include "util/alloc.h"
#include "util/input.h"

#define HOW_TO_SAVE "Save one with perfbpf -o FILE."

struct loader {
	const char *name;
	struct profile *profile;
	struct error *err;
};

/* Where a value is, for errors. */
struct path {
	const struct path *parent;
	const char *key; /* NULL in an array */
	size_t index;
};

static const struct {
	unsigned int json_types;
	const char *name;
} expected[] = {
	[SHAPE_BOOL] = { 1 << JSON_TRUE | 1 << JSON_FALSE, "true or false" },
	[SHAPE_COUNT] = { 1 << JSON_INTEGER, "an integer" },
	[SHAPE_REAL] = { 1 << JSON_INTEGER | 1 << JSON_REAL, "a number" },
	[SHAPE_TEXT] = { 1 << JSON_STRING, "a string" },
	[SHAPE_ENUM] = { 1 << JSON_STRING, "a string" },
	[SHAPE_PHASES] = { 1 << JSON_OBJECT, "an object" },
	[SHAPE_OBJECT] = { 1 << JSON_OBJECT, "an object" },
	[SHAPE_LIST] = { 1 << JSON_ARRAY, "an array" },
	[SHAPE_MAP] = { 1 << JSON_OBJECT, "an object" },
};

/* NOLINTBEGIN(misc-no-recursion): as deep as the table of fields */
static char *spell(const struct path *path)
{
	AUTO_FREE char *parent = path->parent ? spell(path->parent) : xstrdup("");

	if (!path->key)
		return xasprintf("%s[%zu]", parent, path->index);
	return xasprintf("%s%s%.80s", parent, *parent ? "." : "", path->key);
}

static int invalid(struct loader *loader, const struct path *path, const char *should_be)
{
	AUTO_FREE char *where = spell(path);

	return fail(loader->err, ERROR_USAGE,
		    "%s is not a valid profile: \"%s\" should be %s. " HOW_TO_SAVE, loader->name,
		    where, should_be);
}

/* `json` is NULL for a key that is absent; that and null load as unknown or empty. */
static int load_value(struct loader *loader, const struct path *path, json_t *json,
		      const struct shape *shape, void *value);

static int load_enum(struct profile *profile, const struct shape *shape, const char *name)
{
	int value = enum_value(shape->names, name);

	if (value >= 0)
		return value;
	*vec_push(&profile->foreign_names) = profile_text(profile, name);
	return ENUM_FOREIGN + (int)profile->foreign_names.len - 1;
}

static int load_phases(struct loader *loader, const struct path *path, json_t *json,
		       const struct shape *shape, double *values)
{
	static const struct shape real = { .kind = SHAPE_REAL };

	for (int phase = 0; phase < shape_phases(shape); phase++) {
		struct path here = { path, phase_name(phase), 0 };
		json_t *member = json_object_get(json, here.key);

		if (json && !member && shape->sparse)
			continue;
		if (load_value(loader, &here, member, &real, &values[phase]) < 0)
			return -1;
	}
	return 0;
}

static int load_fields(struct loader *loader, const struct path *path, json_t *json,
		       const struct shape *shape, void *value)
{
	if (shape->nullable)
		*(bool *)value = json != NULL;
	for (const struct field *field = shape->fields; field->key; field++) {
		struct path here = { path, field->key, 0 };
		json_t *member = json_object_get(json, field->key);

		if (json && field->required && (!member || json_is_null(member)))
			return invalid(loader, &here, "present");
		if (load_value(loader, &here, member, field->shape,
			       member_at(value, field->offset)) < 0)
			return -1;
	}
	return 0;
}

static int load_list(struct loader *loader, const struct path *path, json_t *json,
		     const struct shape *item, struct any_vec *vec)
{
	for (size_t i = 0; i < json_array_size(json); i++) {
		struct path here = { path, NULL, i };

		if (load_value(loader, &here, json_array_get(json, i), item,
			       any_vec_push(vec, item->size)) < 0)
			return -1;
	}
	return 0;
}

static int load_map(struct loader *loader, const struct path *path, json_t *json,
		    const struct shape *item, struct any_vec *vec)
{
	const struct field *pair = item->fields;

	for (void *at = json_object_iter(json); at; at = json_object_iter_next(json, at)) {
		struct path here = { path, json_object_iter_key(at), 0 };
		void *entry = any_vec_push(vec, item->size);

		*(const char **)member_at(entry, pair[0].offset) =
			profile_text(loader->profile, here.key);
		if (load_value(loader, &here, json_object_iter_value(at), pair[1].shape,
			       member_at(entry, pair[1].offset)) < 0)
			return -1;
	}
	return 0;
}

static int load_value(struct loader *loader, const struct path *path, json_t *json,
		      const struct shape *shape, void *value)
{
	if (json_is_null(json))
		json = NULL;
	if (json && !(expected[shape->kind].json_types & 1U << json_typeof(json)))
		return invalid(loader, path, expected[shape->kind].name);

	switch (shape->kind) {
	case SHAPE_BOOL:
		*(bool *)value = json_is_true(json);
		break;
	case SHAPE_COUNT:
		*(int64_t *)value = json ? json_integer_value(json) : UNKNOWN_COUNT;
		break;
	case SHAPE_REAL:
		*(double *)value = json ? json_number_value(json) : NAN;
		break;
	case SHAPE_TEXT:
		*(const char **)value = profile_text(loader->profile, json_string_value(json));
		break;
	case SHAPE_ENUM:
		*(int *)value = load_enum(loader->profile, shape, json_string_value(json) ?: "");
		break;
	case SHAPE_PHASES:
		return load_phases(loader, path, json, shape, value);
	case SHAPE_OBJECT:
		return load_fields(loader, path, json, shape, value);
	case SHAPE_LIST:
		return load_list(loader, path, json, shape->item, value);
	case SHAPE_MAP:
		return load_map(loader, path, json, shape->item, value);
	}
	return 0;
}
/* NOLINTEND(misc-no-recursion) */

static int foreign(struct loader *loader, const char *why)
{
	return fail(loader->err, ERROR_USAGE, "%s is not a perfbpf profile: %s. " HOW_TO_SAVE,
		    loader->name, why);
}

static int check_start(struct loader *loader, const char *json, size_t size)
{
	size_t at = 0;

	while (at < size && isspace((unsigned char)json[at]))
		at++;
	if (at == size)
		return foreign(loader, "it is empty");
	return json[at] == '{' ? 0 : foreign(loader, "it is not a JSON object");
}

static int check_format(struct loader *loader, json_t *root)
{
	json_int_t format = json_integer_value(json_object_get(root, "format"));

	if (format < 1)
		return foreign(loader, "it has no \"format\" number");
	if (format > PROFILE_FORMAT)
		return fail(
			loader->err, ERROR_USAGE,
			"%s has format %lld, and this perfbpf reads up to %d. Use a newer perfbpf.",
			loader->name, format, PROFILE_FORMAT);
	return 0;
}

static int bad_syntax(struct loader *loader, const json_error_t *syntax, const char *json,
		      size_t size)
{
	/* A cut inside a word or a number looks like another error, at the end. */
	bool cut = json_error_code(syntax) == json_error_premature_end_of_input ||
		   ((size_t)syntax->position >= size && json[size - 1] != '}');

	if (cut)
		return fail(loader->err, ERROR_USAGE,
			    "%s is cut short at line %d. Copy or save it again.", loader->name,
			    syntax->line);
	return fail(loader->err, ERROR_USAGE,
		    "%s is not valid JSON: line %d: %s. Copy or save it again.", loader->name,
		    syntax->line, syntax->text);
}

int profile_parse(const char *name, const char *json, size_t size, struct profile *profile,
		  struct error *err)
{
	struct loader loader = { name, profile, err };
	json_error_t syntax;
	json_t *root;
	int result;

	if (check_start(&loader, json, size) < 0 || profile_check_bounds(name, json, size, err) < 0)
		return -1;
	root = json_loadb(json, size, JSON_REJECT_DUPLICATES, &syntax);
	if (!root)
		return bad_syntax(&loader, &syntax, json, size);
	result = check_format(&loader, root);
	if (result == 0)
		result = load_fields(&loader, NULL, root, &profile_shape, profile);
	json_decref(root);
	if (result == 0)
		result = profile_check_stacks(name, profile, err);
	if (result < 0)
		profile_free(profile);
	return result;
}

int profile_load(const char *path, struct profile *profile, struct error *err)
{
	size_t size;
	AUTO_FREE char *json = input_read(path, PROFILE_MAX_MB, &size, err);

	return json ? profile_parse(input_name(path), json, size, profile, err) : -1;
}
