#include "profile/shape.h"

#include "util/vec.h"

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the table of fields */
void shape_free(const struct shape *shape, void *value)
{
	struct any_vec *vec = value;

	if (shape->fields) {
		for (const struct field *field = shape->fields; field->key; field++)
			shape_free(field->shape, member_at(value, field->offset));
	} else if (shape->item) {
		for (size_t i = 0; i < vec->len; i++)
			shape_free(shape->item, member_at(vec->items, i * shape->item->size));
		any_vec_free(vec);
	}
}
