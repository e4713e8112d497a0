/* The notation of the tables of fields. Only the files that hold one include this. */
#pragma once

#include <stdint.h>

#include "profile/shape.h"
#include "util/vec.h"

/* clang-format off */

/* Declares a struct's shape. Its rows name members of SELF, which is defined just before. */
#define OBJECT(...) { .kind = SHAPE_OBJECT, .size = sizeof(SELF), FIELDS(__VA_ARGS__) }
#define OBJECT_OR_NULL(...) \
	{ .kind = SHAPE_OBJECT, .size = sizeof(SELF), .nullable = true, FIELDS(__VA_ARGS__) }
#define FIELDS(...) .fields = (const struct field[]){ __VA_ARGS__ { 0 } }
#define ROW(member, shape) { #member, offsetof(SELF, member), &(shape), false }
/* For a member whose key in the file is another word. */
#define ROW_AS(key, member, shape) { key, offsetof(SELF, member), &(shape), false }
#define REQUIRED(member, shape) { #member, offsetof(SELF, member), &(shape), true }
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

/* The rows of up to six members in a run, each with the shape that its C type calls for. */
#define SCALARS(...) SEVENTH(__VA_ARGS__, RUN6, RUN5, RUN4, RUN3, RUN2, RUN1, )(__VA_ARGS__)
#define SEVENTH(a, b, c, d, e, f, seventh, ...) seventh
#define RUN1(member) ROW(member, _Generic(((SELF *)NULL)->member, \
	bool: flag, int64_t: count, double: real, const char *: text))
#define RUN2(member, ...) RUN1(member), RUN1(__VA_ARGS__)
#define RUN3(member, ...) RUN1(member), RUN2(__VA_ARGS__)
#define RUN4(member, ...) RUN1(member), RUN3(__VA_ARGS__)
#define RUN5(member, ...) RUN1(member), RUN4(__VA_ARGS__)
#define RUN6(member, ...) RUN1(member), RUN5(__VA_ARGS__)

/* clang-format on */
