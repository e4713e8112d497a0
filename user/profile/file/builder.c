#include "profile/file/builder.h"

#include <math.h>
#include <string.h>

#include "profile/fields.h"
#include "util/alloc.h"

#define KINDS(...) KINDS_OF(__VA_ARGS__, SHAPE_KINDS, SHAPE_KINDS)
#define KINDS_OF(a, b, c, ...) (1U << (a) | 1U << (b) | 1U << (c))
#define SHAPE_KINDS (SHAPE_MAP + 1)

static const struct shape real_shape = { .kind = SHAPE_REAL };

static const char *const should_be[SHAPE_KINDS] = {
	[SHAPE_BOOL] = "true or false", [SHAPE_COUNT] = "an integer", [SHAPE_REAL] = "a number",
	[SHAPE_TEXT] = "a string",	[SHAPE_ENUM] = "a string",    [SHAPE_PHASES] = "an object",
	[SHAPE_OBJECT] = "an object",	[SHAPE_LIST] = "an array",    [SHAPE_MAP] = "an object",
};

/* Of the member that is being read. */
static void find_fault(struct builder *builder, const char *what, const char *how)
{
	AUTO_FREE char *path = xstrdup("");

	for (size_t i = 0; i < builder->depth; i++) {
		const struct container *at = &builder->open[i];
		AUTO_FREE char *parent = path;

		path = at->key ? xasprintf("%s%s%.80s", parent, i ? "." : "", at->key)
			       : xasprintf("%s[%zu]", parent, at->index - 1);
	}
	builder->fault = builder->fault ?: xasprintf("\"%s\" %s%s", path, what, how);
}

/* NULL if what it holds is passed over. */
static struct container *innermost(struct builder *builder)
{
	struct container *container = &builder->open[builder->depth - 1];

	return container->shape && !builder->fault ? container : NULL;
}

static const char *terminated(struct builder *builder, const unsigned char *bytes, size_t length)
{
	while (builder->text.len <= length)
		vec_push(&builder->text);
	memcpy(builder->text.items, bytes, length);
	builder->text.items[length] = '\0';
	return builder->text.items;
}

static void set_text(struct profile *profile, const struct shape *shape, void *value,
		     const char *text)
{
	if (shape->kind == SHAPE_TEXT) {
		*(const char **)value = profile_text(profile, text);
		return;
	}
	*(int *)value = enum_value(shape->names, text);
	if (*(int *)value >= 0)
		return;
	*vec_push(&profile->foreign_names) = profile_text(profile, text);
	*(int *)value = ENUM_FOREIGN + (int)profile->foreign_names.len - 1;
}

/* For null, or a key that is absent. What is zero already is left so. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as the table of fields */
static void set_unknown(struct profile *profile, const struct shape *shape, void *value)
{
	if (shape->kind == SHAPE_COUNT)
		*(int64_t *)value = UNKNOWN_COUNT;
	if (shape->kind == SHAPE_REAL)
		*(double *)value = NAN;
	if (shape->kind == SHAPE_TEXT || shape->kind == SHAPE_ENUM)
		set_text(profile, shape, value, "");
	for (int i = 0; shape->kind == SHAPE_PHASES && i < shape_phases(shape); i++)
		((double *)value)[i] = NAN;
	for (const struct field *field = shape->fields; shape->kind == SHAPE_OBJECT && field->key;
	     field++)
		set_unknown(profile, field->shape, member_at(value, field->offset));
}

/* Returns the container whose member a value of one of these kinds is, or NULL. */
static struct container *begin_value(struct builder *builder, unsigned int kinds)
{
	struct container *container = innermost(builder);

	builder->at_format = false;
	if (container && container->shape->kind == SHAPE_LIST) {
		container->member_shape = container->shape->item;
		container->member = any_vec_push(container->value, container->member_shape->size);
		container->index++;
	}
	if (!container || !container->member_shape)
		return NULL;
	if (kinds & 1U << container->member_shape->kind)
		return container;
	find_fault(builder, "should be ", should_be[container->member_shape->kind]);
	return NULL;
}

static int on_null(void *context)
{
	struct builder *builder = context;
	struct container *container = begin_value(builder, ~0U);

	if (!container)
		return true;
	set_unknown(builder->profile, container->member_shape, container->member);
	if (container->shape->kind == SHAPE_OBJECT &&
	    container->shape->fields[container->index].required)
		find_fault(builder, "should be ", "present");
	return true;
}

static int on_boolean(void *context, int value)
{
	struct container *container = begin_value(context, KINDS(SHAPE_BOOL));

	if (container)
		*(bool *)container->member = value;
	return true;
}

static int on_integer(void *context, long long value)
{
	struct builder *builder = context;

	if (builder->at_format)
		builder->format = value;

	struct container *container = begin_value(builder, KINDS(SHAPE_COUNT, SHAPE_REAL));

	if (container && container->member_shape->kind == SHAPE_COUNT)
		*(int64_t *)container->member = value;
	else if (container)
		*(double *)container->member = (double)value;
	return true;
}

static int on_real(void *context, double value)
{
	struct container *container = begin_value(context, KINDS(SHAPE_REAL));

	if (container)
		*(double *)container->member = value;
	return true;
}

static int on_string(void *context, const unsigned char *bytes, size_t length)
{
	struct builder *builder = context;
	struct container *container = begin_value(builder, KINDS(SHAPE_TEXT, SHAPE_ENUM));

	if (container && memchr(bytes, 0, length))
		find_fault(builder, "should be ", "without \\u0000");
	else if (container)
		set_text(builder->profile, container->member_shape, container->member,
			 terminated(builder, bytes, length));
	return true;
}

static int open_container(struct builder *builder, unsigned int kinds)
{
	const struct container root = { .member_shape = &profile_shape, builder->profile };
	const struct container *parent = builder->depth ? begin_value(builder, kinds) : &root;
	const struct shape *shape = parent ? parent->member_shape : NULL;

	if (builder->depth == PROFILE_MAX_DEPTH)
		return false;
	builder->open[builder->depth++] = (struct container){
		shape,
		parent ? parent->member : NULL,
		.map_keys = KEY_TABLE(const char *, PROFILE_MAX_VALUES),
	};
	if (shape && shape->kind == SHAPE_OBJECT && shape->nullable)
		*(bool *)parent->member = true;
	return true;
}

static int on_object(void *context)
{
	return open_container(context, KINDS(SHAPE_PHASES, SHAPE_OBJECT, SHAPE_MAP));
}

static int on_array(void *context)
{
	return open_container(context, KINDS(SHAPE_LIST));
}

/* Of an object or of phases. Makes it the member that is being read; false past the last. */
static bool turn_to_field(struct container *container, size_t index)
{
	const struct shape *shape = container->shape;

	if (shape->kind == SHAPE_PHASES ? index >= (size_t)shape_phases(shape)
					: !shape->fields[index].key)
		return false;

	const struct field field =
		shape->kind == SHAPE_PHASES
			? (struct field){ phase_name(index), index * sizeof(double), &real_shape,
					  false }
			: shape->fields[index];

	container->index = index;
	container->key = field.key;
	container->member_shape = field.shape;
	container->member = member_at(container->value, field.offset);
	return true;
}

/* A saved profile has them in order, so the search begins at the last one. */
static bool find_field(struct container *container, const char *key)
{
	size_t last = container->index;

	for (size_t i = last; turn_to_field(container, i); i++)
		if (!strcmp(container->key, key))
			return true;
	for (size_t i = 0; i < last && turn_to_field(container, i); i++)
		if (!strcmp(container->key, key))
			return true;
	container->member_shape = NULL;
	return false;
}

/* Returns whether the key is new. */
static bool add_entry(struct profile *profile, struct container *map, const char *key)
{
	const struct field *pair = map->shape->item->fields;
	void *entry = any_vec_push(map->value, map->shape->item->size);

	*(const char **)member_at(entry, pair[0].offset) = map->key = profile_text(profile, key);
	map->member_shape = pair[1].shape;
	map->member = member_at(entry, pair[1].offset);
	return key_table_add(&map->map_keys, &map->key) == map->index++;
}

static int on_key(void *context, const unsigned char *bytes, size_t length)
{
	struct builder *builder = context;
	struct container *container = innermost(builder);
	const char *key = terminated(builder, bytes, length);
	bool is_new = true;

	builder->at_format = builder->depth == 1 && !strcmp(key, "format");
	if (builder->at_format) {
		is_new = !builder->saw_format;
		builder->saw_format = true;
		builder->open[0].key = "format";
		builder->open[0].member_shape = NULL;
	} else if (container && container->shape->kind == SHAPE_MAP) {
		is_new = add_entry(builder->profile, container, key);
	} else if (container && find_field(container, key)) {
		is_new = !(container->seen >> container->index & 1);
		container->seen |= (unsigned __int128)1 << container->index;
	}
	if (!is_new)
		find_fault(builder, "is a duplicate", "");
	return true;
}

static void set_absent_fields(struct builder *builder, struct container *container)
{
	const struct shape *shape = container->shape;

	for (size_t i = 0; !shape->sparse && turn_to_field(container, i); i++) {
		if (container->seen >> i & 1)
			continue;
		set_unknown(builder->profile, container->member_shape, container->member);
		if (shape->kind == SHAPE_OBJECT && shape->fields[i].required)
			find_fault(builder, "should be ", "present");
	}
}

static int on_end(void *context)
{
	struct builder *builder = context;
	struct container *container = innermost(builder);

	if (container && 1U << container->shape->kind & KINDS(SHAPE_PHASES, SHAPE_OBJECT))
		set_absent_fields(builder, container);
	key_table_free(&builder->open[--builder->depth].map_keys);
	return true;
}

const yajl_callbacks builder_callbacks = {
	.yajl_null = on_null,
	.yajl_boolean = on_boolean,
	.yajl_integer = on_integer,
	.yajl_double = on_real,
	.yajl_string = on_string,
	.yajl_start_map = on_object,
	.yajl_map_key = on_key,
	.yajl_end_map = on_end,
	.yajl_start_array = on_array,
	.yajl_end_array = on_end,
};

void builder_free(struct builder *builder)
{
	while (builder->depth)
		key_table_free(&builder->open[--builder->depth].map_keys);
	free(builder->fault);
	vec_free(&builder->text);
}
