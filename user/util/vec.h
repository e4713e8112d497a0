/* A growable array of any type. All zeroes is an empty one. */
#pragma once

#include <stddef.h>
#include <stdlib.h>

#include "util/alloc.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t len, capacity;                                                              \
	}

/* The layout of every VEC(), for code that is driven by tables. */
struct __attribute__((may_alias)) any_vec {
	void *items;
	size_t len, capacity;
};

void *any_vec_push(struct any_vec *vec, size_t item_size) __attribute__((returns_nonnull));
void any_vec_free(struct any_vec *vec);

/* Appends a zeroed item and returns it. Earlier pointers into the array become invalid. */
#define vec_push(vec)                                                                              \
	((__typeof__((vec)->items))any_vec_push((struct any_vec *)(vec), sizeof((vec)->items[0])))
#define vec_free(vec) any_vec_free((struct any_vec *)(vec))
/* Frees a local one at the end of its scope: `items` is its first member. */
#define AUTO_VEC AUTO_FREE
#define vec_for_each(item, vec)                                                                    \
	for (__typeof__((vec)->items[0]) *item = (vec)->items;                                     \
	     (item) && (item) < (vec)->items + (vec)->len; (item)++)
/* The first item that passes `test`, or NULL. */
#define vec_find(item, vec, test)                                                                  \
	find_among(item, (vec)->items, (vec)->items ? (vec)->len : 0, test)
#define array_find(item, array, test) find_among(item, array, ARRAY_LEN(array), test)
#define find_among(item, items, count, test)                                                       \
	({                                                                                         \
		__typeof__((items)[0]) *found_ = NULL;                                             \
		for (size_t at_ = 0; !found_ && at_ < (count); at_++) {                            \
			__typeof__(found_) item = &(items)[at_];                                   \
			found_ = (test) ? item : NULL;                                             \
		}                                                                                  \
		found_;                                                                            \
	})
/* As a double, from the first item to the last. */
#define vec_sum(item, vec, amount)                                                                 \
	({                                                                                         \
		double sum_ = 0;                                                                   \
		vec_for_each(item, vec)                                                            \
			sum_ += (amount);                                                          \
		sum_;                                                                              \
	})
/* Removes the items that fail `test`, which is tried once on each, in order. */
#define vec_keep(item, vec, test)                                                                  \
	({                                                                                         \
		size_t kept_ = 0;                                                                  \
		vec_for_each(item, vec)                                                            \
			if (test)                                                                  \
				(vec)->items[kept_++] = *item;                                     \
		(vec)->len = kept_;                                                                \
	})

#define vec_sort(vec, compare)                                                                     \
	((vec)->len ? qsort((vec)->items, (vec)->len, sizeof((vec)->items[0]), compare) : (void)0)

/* It owns its strings. */
typedef VEC(char *) string_list;
void strings_free(string_list *strings);
#define AUTO_STRINGS __attribute__((cleanup(strings_free)))

/* For comparison functions: negative when `a` sorts first. */
#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))
#define DESCENDING(a, b) ASCENDING(b, a)
/* Defines a function for qsort() and bsearch(). In `order`, `a` and `b` point to the two items. */
#define COMPARISON(name, type, order)                                                              \
	static int name(const void *left, const void *right)                                       \
	{                                                                                          \
		const type *a = left, *b = right;                                                  \
		return order;                                                                      \
	}
