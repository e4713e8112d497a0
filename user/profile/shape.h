/* Describes a C type to the code that saves, loads and frees it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum shape_kind {
	SHAPE_BOOL,
	SHAPE_COUNT,  /* int64_t; UNKNOWN_COUNT is null */
	SHAPE_REAL,   /* double; NAN is null */
	SHAPE_TEXT,   /* const char * */
	SHAPE_ENUM,   /* an enum, as its name */
	SHAPE_PHASES, /* double[], as an object keyed by phase_name() */
	SHAPE_OBJECT, /* a struct */
	SHAPE_LIST,   /* a VEC() */
	SHAPE_MAP,    /* a VEC() of structs with two fields, as an object: the first is the key */
};

/* How a C type is laid out, and how it is spelled in JSON. */
struct shape {
	enum shape_kind kind;
	size_t size;
	const struct field *fields; /* OBJECT: ends with a NULL key */
	const struct shape *item;   /* LIST, MAP */
	const char *const *names;   /* ENUM: see ENUM_NAMES() */
	bool nullable;	/* OBJECT: null unless its leading bool is set. ENUM: if it is 0 */
	bool sparse;	/* PHASES: zeroes are left out */
	bool timestamp; /* REAL: keeps milliseconds, however large it is */
};

#define MOST_FIELDS 128 /* of one object */

struct field {
	const char *key;
	size_t offset;
	const struct shape *shape;
	bool required; /* a document without it is not a profile */
};

/* Frees the lists in `value`, but not its texts. */
void shape_free(const struct shape *shape, void *value);

/* Gives `value`, a plain copy of another, lists of its own. */
void shape_unshare(const struct shape *shape, void *value);

/* Frees and zeroes one member of `value`, however deep in its structs. */
void shape_clear(const struct shape *shape, void *value, void *member, size_t size);

static inline int shape_phases(const struct shape *shape)
{
	return (int)(shape->size / sizeof(double));
}

static inline void *member_at(const void *base, size_t offset)
{
	return (char *)base + offset;
}
