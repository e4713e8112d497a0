#include "profile/shape.h"

#include <string.h>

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

/* NOLINTNEXTLINE(misc-no-recursion): as above */
void shape_unshare(const struct shape *shape, void *value)
{
	struct any_vec *vec = value;

	if (shape->fields) {
		for (const struct field *field = shape->fields; field->key; field++)
			shape_unshare(field->shape, member_at(value, field->offset));
	} else if (shape->item) {
		const struct any_vec shared = *vec;
		size_t size = shape->item->size;

		*vec = (struct any_vec){ 0 };
		for (size_t i = 0; i < shared.len; i++)
			shape_unshare(shape->item, memcpy(any_vec_push(vec, size),
							  member_at(shared.items, i * size), size));
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): as above */
void shape_clear(const struct shape *shape, void *value, void *member, size_t size)
{
	if (value == member && shape->size == size) {
		shape_free(shape, value);
		memset(value, 0, size);
		return;
	}
	for (const struct field *field = shape->fields; field && field->key; field++) {
		char *start = member_at(value, field->offset);

		if ((char *)member >= start && (char *)member < start + field->shape->size)
			shape_clear(field->shape, start, member, size);
	}
}
