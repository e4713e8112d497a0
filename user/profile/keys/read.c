/* Finds a key's value in a profile, or the reason why there is none. */
#include <math.h>
#include <string.h>

#include "profile/keys/key.h"
#include "profile/keys/rows.h"
#include "profile/stacks.h"
#include "util/alloc.h"

/* The reason that the profile gives for the path or the closest of its parents, or NULL. */
static const char *closest_reason(const struct profile *profile, const char *whole)
{
	AUTO_FREE char *path = xstrdup(whole);

	for (;;) {
		const char *reason = profile_why_unavailable(profile, path);
		char *dot = strrchr(path, '.');

		if (reason || !dot)
			return reason;
		*dot = '\0';
	}
}

static const char *reason_for(const struct key *key, const struct profile *profile)
{
	const char *reason =
		closest_reason(profile, key->text) ?: closest_reason(profile, key->plain);

	if (!reason && strncmp(key->plain, "heap.", strlen("heap.")) == 0)
		return profile_why_unavailable(profile, "heap.count");
	return reason;
}

static const char *name_at(const struct shape *item, const struct any_vec *rows, size_t index)
{
	const struct field *label = row_label(item);
	const void *name = member_at(rows->items, index * item->size + label->offset);

	if (label->shape->kind == SHAPE_ENUM)
		return enum_name(label->shape->names, *(const int *)name);
	return text_or_empty(*(const char *const *)name);
}

static size_t count_named(const struct key_step *step, const struct any_vec *rows,
			  int (*compare)(const char *, const char *), size_t *index)
{
	size_t found = 0;

	for (size_t i = 0; i < rows->len; i++)
		if (compare(name_at(step->from->item, rows, i), step->row) == 0 && !found++)
			*index = i;
	return found;
}

static char *why_no_row(const struct key_step *step, const struct any_vec *rows)
{
	struct nearest nearest = { .typed = step->row };

	for (size_t i = 0; i < rows->len; i++)
		nearest_offer(&nearest, name_at(step->from->item, rows, i));
	if (!*nearest.best)
		return xasprintf("no row is named '%s'", step->row);
	return xasprintf("no row is named '%s'; the nearest is '%s'", step->row, nearest.best);
}

/* A call that an exact table does not list was never made. */
static const void *unlisted_syscall(const struct profile *profile, char **why)
{
	static const struct syscall_total never;

	if (profile->syscalls_mode == SYSCALLS_EXACT)
		return &never;
	*why = xasprintf("%s; profile with --syscalls exact",
			 profile->syscalls_mode == SYSCALLS_SAMPLED ? "no sample saw this call"
								    : "syscalls were not counted");
	return NULL;
}

static const void *select_row(const struct key_step *step, const struct any_vec *rows,
			      const struct profile *profile, char **why)
{
	size_t index = 0, found;

	if (row_is_position(step->row)) {
		index = strtoul(step->row, NULL, 10);
		if (index < rows->len)
			return member_at(rows->items, index * step->from->item->size);
		*why = xasprintf("there is no row %s: the list has %zu, counted from 0", step->row,
				 rows->len);
		return NULL;
	}
	found = count_named(step, rows, strcmp, &index)
			?: count_named(step, rows, strcasecmp, &index);
	if (found == 1)
		return member_at(rows->items, index * step->from->item->size);
	if (!found && (const void *)rows == &profile->syscalls)
		return unlisted_syscall(profile, why);
	*why = found ? xasprintf("%zu rows are named '%s'; select one by its position, such as %zu",
				 found, step->row, index)
		     : why_no_row(step, rows);
	return NULL;
}

static const void *take_step(const struct key_step *step, const void *at,
			     const struct profile *profile, char **why)
{
	if (step->member)
		return step->from->nullable && !*(const bool *)at ? NULL
								  : member_at(at, step->offset);
	at = select_row(step, at, profile, why);
	if (at && step->from->kind == SHAPE_MAP)
		return member_at(at, step->from->item->fields[1].offset);
	return at;
}

static double number_at(const struct shape *shape, const void *at)
{
	if (shape->kind == SHAPE_REAL)
		return isfinite(*(const double *)at) ? *(const double *)at : NAN;
	return *(const int64_t *)at == UNKNOWN_COUNT ? NAN : (double)*(const int64_t *)at;
}

double key_read(const struct key *key, const struct profile *profile, char **why)
{
	AUTO_FREE char *no_row = NULL;
	const void *at = profile;
	const char *reason;
	double value;

	for (size_t i = 0; i < key->steps.len; i++) {
		at = take_step(&key->steps.items[i], at, profile, &no_row);
		if (!at)
			break;
	}
	value = at ? number_at(key->leaf, at) : NAN;
	if (at == &profile->memory.hours_to_limit && value < 0)
		return INFINITY; /* -1 stands for never */
	if (!isnan(value))
		return value;
	reason = no_row ? closest_reason(profile, key->text) ?: no_row : reason_for(key, profile);
	*why = xstrdup(reason ? reason : "it is null in the profile");
	return NAN;
}
