#include "profile/profile.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "profile/fields.h"
#include "util/alloc.h"
#include "util/unicode.h"

void profile_free(struct profile *profile)
{
	shape_free(&profile_shape, profile);
	texts_free(&profile->texts);
	vec_free(&profile->foreign_names);
	vec_free(&profile->responses);
	*profile = (struct profile){ 0 };
}

void profile_copy(const struct profile *profile, struct profile *copy)
{
	*copy = *profile;
	shape_unshare(&profile_shape, copy);
	copy->texts = (struct texts){ 0 };
	copy->foreign_names = (__typeof__(copy->foreign_names)){ 0 };
	copy->responses = (__typeof__(copy->responses)){ 0 };
	vec_for_each(name, &profile->foreign_names)
		*vec_push(&copy->foreign_names) = *name;
}

static char *valid_utf8_copy(const char *text)
{
	char *copy = xcalloc(strlen(text) + 1, strlen(UNICODE_REPLACEMENT_UTF8));
	char *end = copy;

	while (*text) {
		const char *start = text;

		if (unicode_next(&text) == UNICODE_REPLACEMENT)
			end = stpcpy(end, UNICODE_REPLACEMENT_UTF8);
		else
			end = mempcpy(end, start, text - start);
	}
	return copy;
}

const char *profile_text(struct profile *profile, const char *text)
{
	AUTO_FREE char *copy = valid_utf8_copy(text ?: "");

	return texts_add(&profile->texts, copy);
}

const char *profile_textf(struct profile *profile, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;

	va_start(args, format);
	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	va_end(args);
	return profile_text(profile, must(text));
}

void profile_unavailable(struct profile *profile, const char *path, const char *reason)
{
	const char *name = profile_text(profile, path);
	struct named_text *entry = vec_find(each, &profile->unavailable, text_is(each->name, name));

	*(entry ?: vec_push(&profile->unavailable)) =
		(struct named_text){ name, profile_text(profile, reason) };
}

const char *profile_why_unavailable(const struct profile *profile, const char *path)
{
	vec_for_each(entry, &profile->unavailable)
		if (text_is(entry->name, path))
			return entry->text;
	return NULL;
}

void profile_lost(struct profile *profile, const char *name, int64_t count)
{
	const char *kept = profile_text(profile, name);
	struct named_count *entry = vec_find(each, &profile->lost, text_is(each->name, kept));

	if (entry)
		entry->count += count;
	else
		*vec_push(&profile->lost) = (struct named_count){ kept, count };
}

bool text_is(const char *text, const char *expected)
{
	return strcmp(text ?: "", expected ?: "") == 0;
}

bool names_are_alike(const char *a, const char *b)
{
	for (;; a++, b++) {
		while (isdigit((unsigned char)*a))
			a++;
		while (isdigit((unsigned char)*b))
			b++;
		if (*a != *b || !*a)
			return *a == *b;
	}
}

const char *unit_name(const struct profile *profile)
{
	return profile->requests.unit == UNIT_ROUND_TRIPS ? "round trip" : "request";
}

const char *health_name(const struct profile *profile, const struct verdict *verdict)
{
	if (verdict->health == HEALTH_UNKNOWN && profile->backlog.seen)
		return "unsure";
	return enum_name(health_names, verdict->health);
}

const char *verdict_word(const struct profile *profile, const struct verdict *verdict)
{
	const char *health = health_name(profile, verdict);

	return *health && verdict->health != HEALTH_HEALTHY
		       ? health
		       : enum_name(verdict_kind_names, verdict->kind);
}

const char *phase_name(int phase)
{
	return phase_names[phase >= 0 && phase < PHASES ? phase : WAIT_OTHER];
}

double count_value(int64_t count)
{
	return count == UNKNOWN_COUNT ? NAN : (double)count;
}

void time_split_add(struct time_split *sum, const struct time_split *part)
{
	sum->on_cpu_s += part->on_cpu_s;
	sum->runnable_s += part->runnable_s;
	sum->throttled_s += part->throttled_s;
	sum->blocked_s += part->blocked_s;
	sum->idle_s += part->idle_s;
	for (int reason = 0; reason < WAIT_REASONS; reason++)
		sum->blocked_by_s[reason] += part->blocked_by_s[reason];
}

const struct heap_site *heap_site_with_most_holes(const struct heap *heap)
{
	const struct heap_site *most = NULL;

	vec_for_each(site, &heap->sites)
		if (site->holes_bytes > (most ? most->holes_bytes : 0))
			most = site;
	return most;
}
