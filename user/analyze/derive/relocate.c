#include "analyze/derive/relocate.h"

#include <string.h>

#include "analyze/derive/derive.h"
#include "analyze/words.h"
#include "profile/fields.h"
#include "profile/stacks.h"
#include "util/alloc.h"

/* Longer than any place in a sentence, where names are clipped. */
#define MAX_PLACE_BYTES 1024

/* As sentences spell it: " (file.c:12)". */
struct move {
	const char *from, *to;
};

struct walk {
	struct profile *profile;
	const struct relocation *relocation;
	const char *original;
	VEC(struct move) moves;
};

typedef void object_visitor(struct walk *walk, const struct shape *shape, void *object);

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the table of fields */
static void visit(struct walk *walk, const struct shape *shape, void *value,
		  object_visitor *visitor)
{
	const struct any_vec *vec = value;

	if (shape->fields) {
		visitor(walk, shape, value);
		for (const struct field *field = shape->fields; field->key; field++)
			visit(walk, field->shape, member_at(value, field->offset), visitor);
	} else if (shape->item && shape->item->fields) {
		for (size_t i = 0; i < vec->len; i++)
			visit(walk, shape->item, member_at(vec->items, i * shape->item->size),
			      visitor);
	}
}

static void *member_named(const struct shape *shape, void *object, const char *key,
			  enum shape_kind kind)
{
	for (const struct field *field = shape->fields; field->key; field++)
		if (field->shape->kind == kind && !strcmp(field->key, key))
			return member_at(object, field->offset);
	return NULL;
}

static void move_place(struct walk *walk, const struct shape *shape, void *object)
{
	int64_t *line = member_named(shape, object, "line", SHAPE_COUNT), original;
	const char **file = line ? member_named(shape, object, "file", SHAPE_TEXT) : NULL;

	if (!file || !*text_or_empty(*file) || *line <= 0)
		return;
	original = walk->relocation->line_of(walk->relocation->context, *file, *line);
	if (original <= 0)
		return;
	*vec_push(&walk->moves) =
		(struct move){ words_site(walk->profile, "", *file, *line),
			       words_site(walk->profile, "", walk->original, original) };
	*file = walk->original;
	*line = original;
}

COMPARISON(by_origin, struct move, strcmp(a->from, b->from))

static const struct move *move_at(const struct walk *walk, const char *text)
{
	char place[MAX_PLACE_BYTES];
	const char *close =
		strncmp(text, " (", 2) ? NULL : memchr(text, ')', strnlen(text, sizeof(place) - 1));

	if (!close)
		return NULL;
	*(char *)mempcpy(place, text, close + 1 - text) = '\0';
	return bsearch(&(struct move){ .from = place }, walk->moves.items, walk->moves.len,
		       sizeof(struct move), by_origin);
}

static void reword(struct walk *walk, const char **sentence)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out;

	if (!sentence || !*sentence || !strstr(*sentence, " ("))
		return;
	out = must(open_memstream(&text, &size));
	for (const char *at = *sentence; *at;) {
		const struct move *move = move_at(walk, at);

		if (move)
			fputs(move->to, out);
		else
			fputc(*at, out);
		at += move ? strlen(move->from) : 1;
	}
	fclose(out);
	*sentence = profile_text(walk->profile, text);
}

static void reword_object(struct walk *walk, const struct shape *shape, void *object)
{
	static const char *const sentences[] = { "text", "chain", "advice", "gain" };

	for (size_t i = 0; i < ARRAY_LEN(sentences); i++)
		reword(walk, member_named(shape, object, sentences[i], SHAPE_TEXT));
}

/* Many generated lines can be one original line, whose share is their sum. */
static void recount_functions(struct profile *profile)
{
	if (profile->cpu_profile.count <= 0)
		return;

	AUTO_FREE struct frame_key *keys = frame_keys_of(profile);

	vec_for_each(function, &profile->cpu_profile.functions) {
		vec_free(&function->lines);
		vec_free(&function->callers);
		vec_free(&function->own_callers);
	}
	vec_free(&profile->cpu_profile.functions);
	derive_cpu_functions(profile, keys);
}

size_t relocate_places(struct profile *profile, const struct relocation *relocation)
{
	struct walk walk = { .profile = profile,
			     .relocation = relocation,
			     .original = profile_text(profile, relocation->original) };
	size_t moved;

	visit(&walk, &profile_shape, profile, move_place);
	moved = walk.moves.len;
	if (moved) {
		vec_sort(&walk.moves, by_origin);
		visit(&walk, &profile_shape, profile, reword_object);
		vec_for_each(note, &profile->notes)
			reword(&walk, note);
		recount_functions(profile);
	}
	vec_free(&walk.moves);
	return moved;
}
