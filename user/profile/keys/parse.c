/* Follows a dotted path through the table of fields. */
#include <string.h>

#include "profile/fields.h"
#include "profile/keys/key.h"
#include "profile/keys/rows.h"
#include "util/alloc.h"

static const struct shape phase_shape = { .kind = SHAPE_REAL };

static bool is_number(const struct shape *shape)
{
	return shape->kind == SHAPE_COUNT || shape->kind == SHAPE_REAL;
}

/* The nth member of an object or of phases. Past the last, its key is NULL. */
static struct field member_of(const struct shape *shape, int n)
{
	if (shape->kind == SHAPE_OBJECT)
		return shape->fields[n];
	if (shape->kind != SHAPE_PHASES || n == shape_phases(shape))
		return (struct field){ 0 };
	return (struct field){ phase_name(n), n * sizeof(double), &phase_shape, false };
}

static const struct shape *row_shape(const struct shape *shape)
{
	return shape->kind == SHAPE_MAP ? shape->item->fields[1].shape : shape->item;
}

static bool selects_a_row(const struct shape *list, const char *list_key, const char *row)
{
	return *row &&
	       (row_is_position(row) || (row_label(list->item) && row_may_exist(list_key, row)));
}

static char *joined(const char *path, const char *part)
{
	return xasprintf("%s%s%s", path, *path ? "." : "", part);
}

/* NOLINTBEGIN(misc-no-recursion): as deep as the table of fields */
/* `rest` is NULL at the end of the path. The steps are added from the last to the first. */
static bool follow(const struct shape *shape, const char *name, const char *rest, struct key *key);

/* A row's name may hold dots: it is the shortest after which the rest is a key. */
static bool follow_row(const struct shape *list, const char *name, const char *rest,
		       struct key *key)
{
	for (const char *end = strchrnul(rest, '.');; end = strchrnul(end + 1, '.')) {
		char *row = must(strndup(rest, end - rest));

		if (selects_a_row(list, name, row) &&
		    follow(row_shape(list), "", *end ? end + 1 : NULL, key)) {
			*vec_push(&key->steps) = (struct key_step){ .from = list, .row = row };
			return true;
		}
		free(row);
		if (!*end)
			return false;
	}
}

/* The same for "[GET /cart].demand_ms". The name may be in quotes. */
static bool follow_bracket(const struct shape *list, const char *name, const char *rest,
			   struct key *key)
{
	for (const char *end = *rest == '[' ? strchr(rest, ']') : NULL; end;
	     end = strchr(end + 1, ']')) {
		bool quoted = end - rest > 2 && strchr("\"'", rest[1]) && end[-1] == rest[1];
		char *row = must(strndup(rest + 1 + quoted, end - rest - 1 - 2L * quoted));
		const char *after = end[1] ? end + 1 + (end[1] == '.') : NULL;

		if (selects_a_row(list, name, row) && follow(row_shape(list), "", after, key)) {
			*vec_push(&key->steps) = (struct key_step){ .from = list, .row = row };
			return true;
		}
		free(row);
	}
	return false;
}

static bool follow(const struct shape *shape, const char *name, const char *rest, struct key *key)
{
	struct field member;

	key->leaf = shape;
	if (!rest)
		return is_number(shape);
	if (shape->item)
		return follow_bracket(shape, name, rest, key) || follow_row(shape, name, rest, key);

	size_t length = strcspn(rest, ".[");

	for (int n = 0; (member = member_of(shape, n)).key; n++) {
		if (strlen(member.key) != length || strncasecmp(member.key, rest, length) != 0)
			continue;
		if (!follow(member.shape, member.key,
			    rest[length] ? rest + length + (rest[length] == '.') : NULL, key))
			return false;
		*vec_push(&key->steps) =
			(struct key_step){ shape, member.key, member.offset, NULL };
		return true;
	}
	return false;
}

/* What to suggest as a row of the list at `path`: if it can be, the typed word in that place. */
static char *likely_row(const struct shape *list, const char *path, const char *typed)
{
	for (const char *dot = path; dot && *typed; dot = strchr(dot + 1, '.')) {
		typed = strchrnul(typed, '.');
		typed += *typed == '.';
	}

	AUTO_FREE char *word = must(strndup(typed, strcspn(typed, ".")));
	struct nearest name = { .typed = word };

	if (selects_a_row(list, path, word))
		return xstrdup(word);
	row_offer_names(path, &name);
	return xstrdup(*name.best ? name.best : row_label(list->item) ? "NAME" : "0");
}

static void offer_keys(const struct shape *shape, const char *path, struct nearest *nearest)
{
	struct field member;

	if (is_number(shape))
		nearest_offer(nearest, path);
	if (shape->item) {
		AUTO_FREE char *row = likely_row(shape, path, nearest->typed);
		AUTO_FREE char *longer = joined(path, row);

		offer_keys(row_shape(shape), longer, nearest);
	}
	for (int n = 0; (member = member_of(shape, n)).key; n++) {
		AUTO_FREE char *longer = joined(path, member.key);

		offer_keys(member.shape, longer, nearest);
	}
}
/* NOLINTEND(misc-no-recursion) */

static void append(char **path, const char *part)
{
	AUTO_FREE char *shorter = *path;

	*path = joined(shorter ? shorter : "", part);
}

static void put_in_order(struct key *key)
{
	struct key_step *steps = key->steps.items;

	for (size_t i = 0, count = key->steps.len; i < count / 2; i++) {
		struct key_step last = steps[count - 1 - i];

		steps[count - 1 - i] = steps[i];
		steps[i] = last;
	}
	vec_for_each(step, &key->steps) {
		append(&key->text, step->member ? step->member : step->row);
		if (step->member)
			append(&key->plain, step->member);
	}
}

int key_parse(const char *text, struct key *key, struct error *err)
{
	struct nearest nearest = { .typed = text };

	*key = (struct key){ 0 };
	if (strlen(text) > KEY_MAX_BYTES)
		return fail(err, ERROR_USAGE, "the key is longer than the limit of %d bytes.",
			    KEY_MAX_BYTES);
	if (follow(&profile_shape, "", text, key)) {
		put_in_order(key);
		return 0;
	}
	offer_keys(&profile_shape, "", &nearest);
	return fail(err, ERROR_USAGE,
		    "unknown key: a profile has no number at '%s'. The nearest is %s.", text,
		    nearest.best);
}

void key_free(struct key *key)
{
	vec_for_each(step, &key->steps)
		free(step->row);
	vec_free(&key->steps);
	free(key->text);
	free(key->plain);
	*key = (struct key){ 0 };
}
