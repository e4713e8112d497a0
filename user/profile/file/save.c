#include "profile/file/save.h"

#include <inttypes.h>
#include <math.h>

#include "profile/fields.h"
#include "util/unicode.h"

/* An object or array that is being written. */
struct container {
	FILE *out;
	const struct profile *profile; /* that it is a part of, or NULL */
	int depth;
	bool one_line;
	bool started;
};

/* Characters that a terminal would obey, or that reorder or hide the text around them. */
static bool needs_escape(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c ||
	       (code >= 0x200b && code <= 0x200f) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2060 && code <= 0x2069) || code == 0xfeff;
}

static void write_text(FILE *out, const char *text)
{
	fputc('"', out);
	while (text && *text) {
		const char *start = text;
		uint32_t code = unicode_next(&text);

		if (code == '"' || code == '\\')
			fprintf(out, "\\%c", (char)code);
		else if (needs_escape(code))
			fprintf(out, "\\u%04" PRIx32, code);
		else if (code == UNICODE_REPLACEMENT)
			fputs(UNICODE_REPLACEMENT_UTF8, out);
		else
			fwrite(start, 1, text - start, out);
	}
	fputc('"', out);
}

/* Zero has no sign here, as "-0" would not survive loading. */
static void write_real(FILE *out, double value, bool timestamp)
{
	if (!isfinite(value))
		fputs("null", out);
	else if (timestamp)
		fprintf(out, "%.3f", fabs(value) < 0.0005 ? 0 : value);
	else
		fprintf(out, "%.9g", value == 0 ? 0 : value);
}

static void new_line(FILE *out, int depth)
{
	fprintf(out, "\n%*s", 2 * depth, "");
}

/* `key` is NULL in an array. */
static void next_entry(struct container *container, const char *key)
{
	if (container->started)
		fputs(container->one_line ? ", " : ",", container->out);
	container->started = true;
	if (!container->one_line)
		new_line(container->out, container->depth);
	if (key) {
		write_text(container->out, key);
		fputs(": ", container->out);
	}
}

static bool is_scalar(const struct shape *shape)
{
	return !shape->fields && !shape->item && shape->kind != SHAPE_PHASES;
}

static bool is_numbers(const struct shape *shape)
{
	return shape->item && (shape->item->kind == SHAPE_COUNT || shape->item->kind == SHAPE_REAL);
}

static bool fits_one_line(const struct shape *shape)
{
	enum {
		MAX_FIELDS = 5
	};

	if (shape->item)
		return is_numbers(shape);
	for (const struct field *field = shape->fields; field && field->key; field++)
		if (!(is_scalar(field->shape) || is_numbers(field->shape)) ||
		    field - shape->fields >= MAX_FIELDS)
			return false;
	return true;
}

static bool is_null(const struct shape *shape, const void *value)
{
	if (shape->kind == SHAPE_COUNT)
		return *(const int64_t *)value == UNKNOWN_COUNT;
	if (!shape->nullable)
		return false;
	return shape->kind == SHAPE_ENUM ? !*(const int *)value : !*(const bool *)value;
}

static const char *name_of(const struct profile *profile, const struct shape *shape, int value)
{
	if (profile && value >= ENUM_FOREIGN)
		return profile->foreign_names.items[value - ENUM_FOREIGN];
	return enum_name(shape->names, value);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the table of fields */
static void write_value(const struct container *parent, const struct shape *shape,
			const void *value);

static void write_entry(struct container *container, const char *key, const struct shape *shape,
			const void *value)
{
	next_entry(container, key);
	write_value(container, shape, value);
}

static void write_phases(struct container *object, const struct shape *shape, const double *values)
{
	for (int phase = 0; phase < shape_phases(shape); phase++) {
		if (shape->sparse && values[phase] == 0)
			continue;
		next_entry(object, phase_name(phase));
		write_real(object->out, values[phase], false);
	}
}

static void write_fields(struct container *object, const struct shape *shape, const void *value)
{
	if (shape == &profile_shape) {
		next_entry(object, "format");
		fprintf(object->out, "%d", PROFILE_FORMAT);
	}
	for (const struct field *field = shape->fields; field->key; field++)
		write_entry(object, field->key, field->shape, member_at(value, field->offset));
}

static void write_pair(struct container *object, const struct field pair[2], const void *item)
{
	const char *key = *(const char **)member_at(item, pair[0].offset);

	write_entry(object, key ? key : "", pair[1].shape, member_at(item, pair[1].offset));
}

static void write_items(struct container *container, const struct shape *shape,
			const struct any_vec *vec)
{
	for (size_t i = 0; i < vec->len; i++) {
		const void *item = member_at(vec->items, i * shape->item->size);

		if (shape->kind == SHAPE_MAP)
			write_pair(container, shape->item->fields, item);
		else
			write_entry(container, NULL, shape->item, item);
	}
}

static void write_container(const struct container *parent, const struct shape *shape,
			    const void *value)
{
	FILE *out = parent->out;
	struct container container = { .out = out,
				       .profile = shape == &profile_shape ? value : parent->profile,
				       .depth = parent->depth + 1,
				       .one_line = parent->one_line || fits_one_line(shape) };
	const char *brackets = shape->kind == SHAPE_LIST ? "[]" : "{}";

	fputc(brackets[0], out);
	if (shape->fields)
		write_fields(&container, shape, value);
	else if (shape->item)
		write_items(&container, shape, value);
	else
		write_phases(&container, shape, value);
	if (container.started && !container.one_line)
		new_line(out, parent->depth);
	fputc(brackets[1], out);
}

static void write_value(const struct container *parent, const struct shape *shape,
			const void *value)
{
	FILE *out = parent->out;

	if (is_null(shape, value))
		fputs("null", out);
	else if (shape->kind == SHAPE_BOOL)
		fputs(*(const bool *)value ? "true" : "false", out);
	else if (shape->kind == SHAPE_COUNT)
		fprintf(out, "%" PRId64, *(const int64_t *)value);
	else if (shape->kind == SHAPE_REAL)
		write_real(out, *(const double *)value, shape->timestamp);
	else if (shape->kind == SHAPE_TEXT)
		write_text(out, *(const char *const *)value);
	else if (shape->kind == SHAPE_ENUM)
		write_text(out, name_of(parent->profile, shape, *(const int *)value));
	else
		write_container(parent, shape, value);
}
/* NOLINTEND(misc-no-recursion) */

int shape_write_json(FILE *out, const struct shape *shape, const void *value)
{
	write_value(&(struct container){ .out = out }, shape, value);
	fputc('\n', out);
	return ferror(out) ? -1 : 0;
}

int shape_write_json_line(FILE *out, const struct shape *shape, const void *value)
{
	write_value(&(struct container){ .out = out, .one_line = true }, shape, value);
	fputc('\n', out);
	return ferror(out) ? -1 : 0;
}

int profile_write_json(FILE *out, const struct profile *profile)
{
	return shape_write_json(out, &profile_shape, profile);
}
