/* The notation of the tables of fields. Only the files that hold one include this. */
#pragma once

#include <stdint.h>

#include "profile/shape.h"
#include "util/vec.h"

/* clang-format off */

/* The shape of a struct, from its type and up to 60 members. */
#define OBJECT(type, ...) { .kind = SHAPE_OBJECT, FIELDS(type, __VA_ARGS__) }
#define OBJECT_OR_NULL(type, ...) \
	{ .kind = SHAPE_OBJECT, .nullable = true, FIELDS(type, __VA_ARGS__) }

#define ROW(member, shape) (#member, member, AS_GIVEN, (shape), false)
/* For a member whose key in the file is another word. */
#define ROW_AS(key, member, shape) (key, member, AS_GIVEN, (shape), false)
#define REQUIRED(member, shape) (#member, member, AS_GIVEN, (shape), true)
/* The rows of a run of members, each with the shape that its C type calls for. */
#define SCALARS(...) EACH(SCALAR, BY_TYPE, __VA_ARGS__)
#define VEC_OF(how, of) \
	(const struct shape){ .kind = (how), .size = sizeof(struct any_vec), .item = &(of) }
#define LIST(of) VEC_OF(SHAPE_LIST, of)
#define MAP(of) VEC_OF(SHAPE_MAP, of)
#define ENUM(set) \
	(const struct shape){ .kind = SHAPE_ENUM, .size = sizeof(int), .names = set##_names }

static const struct shape flag = { .kind = SHAPE_BOOL, .size = sizeof(bool) };
static const struct shape count = { .kind = SHAPE_COUNT, .size = sizeof(int64_t) };
static const struct shape real = { .kind = SHAPE_REAL, .size = sizeof(double) };
static const struct shape text = { .kind = SHAPE_TEXT, .size = sizeof(char *) };

/* A row is the arguments of FIELD_OF(), in parentheses, which wait for the struct's type. */
#define SCALAR(pick, member) (#member, member, pick, , false)
#define AS_GIVEN(value, shape) shape
#define BY_TYPE(value, shape) \
	_Generic(value, bool: flag, int64_t: count, double: real, const char *: text)
#define FIELDS(type, ...) .size = sizeof(type), \
	.fields = (const struct field[]){ EACH(FIELD, type, __VA_ARGS__), { 0 } }
#define FIELD(type, row) CALL(FIELD_OF, type, UNPACK row)
#define FIELD_OF(type, key, member, pick, shape, required) \
	{ key, offsetof(type, member), &pick(((type *)NULL)->member, shape), required }
#define UNPACK(...) __VA_ARGS__
#define CALL(macro, ...) macro(__VA_ARGS__)

/* macro(with, a), macro(with, b), ... A macro cannot call itself, so each rescan takes one step. */
#define EACH(macro, with, ...) SCAN16(SCAN16(SCAN16(STEP(macro, with, __VA_ARGS__))))
#define STEP(macro, with, first, ...) \
	macro(with, first) __VA_OPT__(, NEXT_STEP PARENS (macro, with, __VA_ARGS__))
#define NEXT_STEP() STEP
#define PARENS ()
#define SCAN16(...) SCAN4(SCAN4(SCAN4(SCAN4(__VA_ARGS__))))
#define SCAN4(...) SCAN(SCAN(SCAN(SCAN(__VA_ARGS__))))
#define SCAN(...) __VA_ARGS__

/* clang-format on */
