#include "util/vec.h"

#include <string.h>

#include "util/alloc.h"

void *any_vec_push(struct any_vec *vec, size_t item_size)
{
	if (vec->len == vec->capacity) {
		vec->capacity = vec->capacity ? 2 * vec->capacity : 4;
		vec->items = must(reallocarray(vec->items, vec->capacity, item_size));
	}
	return memset((char *)vec->items + vec->len++ * item_size, 0, item_size);
}

void any_vec_free(struct any_vec *vec)
{
	free(vec->items);
	*vec = (struct any_vec){ 0 };
}

void strings_free(string_list *strings)
{
	vec_for_each(string, strings)
		free(*string);
	vec_free(strings);
}
