/* The table of fields must agree with the structs and with the published schema. */
#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include <cmocka.h>

#include "profile/fields.h"
#include "profile/profile.h"

#define SCHEMA "docs/profile.schema.json"

/* NOLINTBEGIN(misc-no-recursion): as deep as the table of fields */
static void check_layout(const struct shape *shape)
{
	size_t end = shape->nullable ? sizeof(bool) : 0;

	if (shape->item)
		check_layout(shape->item);
	if (!shape->fields)
		return;
	for (const struct field *field = shape->fields; field->key; field++) {
		size_t alignment = MIN(field->shape->size, sizeof(int64_t));

		if (field->offset != (end + alignment - 1) / alignment * alignment)
			fail_msg("the member before \"%s\" has no row, or a wrong one", field->key);
		end = field->offset + field->shape->size;
		assert_true(field - shape->fields < MOST_FIELDS);
		check_layout(field->shape);
	}
	if (shape == &profile_shape)
		assert_int_equal(end, offsetof(struct profile, texts));
	else if (shape->size - end >= sizeof(int64_t))
		fail_msg("the last member of {%s, ...} has no row", shape->fields[0].key);
}

static bool lists(json_t *strings, const char *text)
{
	for (size_t i = 0; i < json_array_size(strings); i++)
		if (lists(json_array_get(strings, i), text))
			return true;
	return json_is_string(strings) && strcmp(json_string_value(strings), text) == 0;
}

static json_t *described(json_t *properties, const char *key)
{
	json_t *node = json_object_get(properties, key);

	if (!json_string_length(json_object_get(node, "description")))
		fail_msg("the schema does not describe \"%s\"", key);
	return node;
}

static json_t *resolve(json_t *root, json_t *node)
{
	const char *ref = json_string_value(json_object_get(node, "$ref"));

	return ref ? json_object_get(json_object_get(root, "$defs"), ref + strlen("#/$defs/"))
		   : node;
}

static void check_schema(json_t *root, json_t *node, const char *key, const struct shape *shape);

static void check_properties(json_t *root, json_t *node, const char *key, const struct shape *shape)
{
	json_t *properties = json_object_get(node, "properties");
	size_t count = shape == &profile_shape; /* "format" */

	for (int i = 0; shape->kind == SHAPE_PHASES && i < shape_phases(shape); i++, count++)
		described(properties, phase_name(i));
	for (const struct field *field = shape->fields; field && field->key; field++, count++) {
		check_schema(root, described(properties, field->key), field->key, field->shape);
		if (lists(json_object_get(node, "required"), field->key) != field->required)
			fail_msg("\"%s\" is required on one side only", field->key);
	}
	if (count != json_object_size(properties))
		fail_msg("the schema of \"%s\" has a key that is never saved", key);
}

static void check_schema(json_t *root, json_t *node, const char *key, const struct shape *shape)
{
	static const char *const types[] = {
		[SHAPE_BOOL] = "boolean", [SHAPE_COUNT] = "integer", [SHAPE_REAL] = "number",
		[SHAPE_TEXT] = "string",  [SHAPE_PHASES] = "object", [SHAPE_OBJECT] = "object",
		[SHAPE_LIST] = "array",	  [SHAPE_MAP] = "object",    [SHAPE_ENUM] = "string",
	};
	json_t *type;

	node = resolve(root, node);
	type = json_object_get(node, "type");
	if (!lists(type, types[shape->kind]) || (shape->nullable && !lists(type, "null")))
		fail_msg("\"%s\" has another type in the schema", key);
	if (shape->kind == SHAPE_LIST)
		check_schema(root, json_object_get(node, "items"), key, shape->item);
	else if (shape->kind == SHAPE_MAP)
		check_schema(root, json_object_get(node, "additionalProperties"), key,
			     shape->item->fields[1].shape);
	else
		check_properties(root, node, key, shape);
}
/* NOLINTEND(misc-no-recursion) */

static void test_every_member_of_the_model_has_a_row(void **state)
{
	(void)state;
	check_layout(&profile_shape);
}

static void test_the_schema_describes_exactly_the_saved_keys(void **state)
{
	json_t *root = json_load_file(SCHEMA, JSON_REJECT_DUPLICATES, NULL);
	json_t *format = described(json_object_get(root, "properties"), "format");

	(void)state;
	assert_int_equal(json_integer_value(json_object_get(format, "const")), PROFILE_FORMAT);
	check_schema(root, root, "the profile", &profile_shape);
	json_decref(root);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_member_of_the_model_has_a_row),
		cmocka_unit_test(test_the_schema_describes_exactly_the_saved_keys),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
