#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#undef fail /* util/error.h has its own */

#include "profile/fields.h"
#include "profile/file/load.h"
#include "profile/file/save.h"
#include "profile/waits.h"
#include "util/alloc.h"

#define CORE                                                                                       \
	"\"format\": 1, \"target\": {\"kind\": \"pid\"}, \"window\": {\"seconds\": 1}, "           \
	"\"cpu\": {}, \"time\": {}, \"verdict\": {}"

static char *saved(const struct profile *profile)
{
	char *json = NULL;
	size_t size;
	FILE *out = must(open_memstream(&json, &size));

	assert_int_equal(profile_write_json(out, profile), 0);
	fclose(out);
	return json;
}

static double random_real(unsigned int *seed)
{
	static const double odd[] = { 0, -0.0, NAN, INFINITY, 1e300, 5e-324, -1e-5, 999999999.9 };
	size_t pick = rand_r(seed) % (3 * ARRAY_LEN(odd));

	return pick < ARRAY_LEN(odd) ? odd[pick] : ldexp(rand_r(seed), rand_r(seed) % 80 - 60);
}

static const char *random_text(struct profile *profile, unsigned int *seed)
{
	char bytes[12] = { 0 };

	for (int i = rand_r(seed) % (int)sizeof(bytes); i-- > 0;)
		bytes[i] = (char)rand_r(seed);
	return profile_text(profile, bytes);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the table of fields */
static void fill(struct profile *profile, const struct shape *shape, void *value,
		 unsigned int *seed)
{
	if (shape->kind == SHAPE_BOOL || (shape->fields && shape->nullable))
		*(bool *)value = rand_r(seed) % 4;
	if (shape->kind == SHAPE_COUNT)
		*(int64_t *)value =
			rand_r(seed) % 8 ? INT64_MAX >> rand_r(seed) % 64 : UNKNOWN_COUNT;
	if (shape->kind == SHAPE_ENUM) {
		*vec_push(&profile->foreign_names) =
			profile_textf(profile, "new %s", random_text(profile, seed));
		*(int *)value = rand_r(seed) % 4
					? rand_r(seed) % 3
					: ENUM_FOREIGN + (int)profile->foreign_names.len - 1;
	}
	if (shape->kind == SHAPE_TEXT)
		*(const char **)value = random_text(profile, seed);
	if (shape->kind == SHAPE_REAL || shape->kind == SHAPE_PHASES)
		for (int i = 0; i < shape_phases(shape); i++)
			((double *)value)[i] = random_real(seed);
	for (const struct field *field = shape->fields; field && field->key; field++)
		fill(profile, field->shape, member_at(value, field->offset), seed);
	for (int i = shape->item ? rand_r(seed) % 3 : 0; i > 0; i--) {
		void *item = any_vec_push(value, shape->item->size);

		fill(profile, shape->item, item, seed);
		if (shape->kind == SHAPE_MAP)
			*(const char **)item = profile_textf(profile, "%d%s", i, *(char **)item);
	}
}

/* Loading refuses indexes and counts that are out of range. */
static void mend_stacks(struct profile *profile)
{
	vec_push(&profile->frames);
	vec_push(&profile->stacks);
	vec_for_each(stack, &profile->stacks)
		vec_for_each(frame, &stack->frames)
			*frame = (int64_t)((uint64_t)*frame % profile->frames.len);
	vec_for_each(sample, &profile->cpu_profile.samples) {
		sample->stack = (int64_t)((uint64_t)sample->stack % profile->stacks.len);
		sample->count &= INT32_MAX;
	}
}

static void mend_index(const struct profile *profile, int64_t *wait)
{
	*wait = *wait >= 0 && profile->waits.len ? *wait % (int64_t)profile->waits.len : NO_WAIT;
}

static void mend_path(const struct profile *profile, struct request_path *path)
{
	mend_index(profile, &path->cause.wait);
	vec_for_each(part, &path->parts)
		mend_index(profile, &part->wait);
}

static void mend_waits(struct profile *profile)
{
	vec_for_each(wait, &profile->waits) {
		mend_index(profile, &wait->behind.wait);
		mend_index(profile, &wait->root);
		vec_for_each(part, &wait->stacks)
			part->stack = (int64_t)((uint64_t)part->stack % profile->stacks.len);
	}
	vec_for_each(part, &profile->requests.waits)
		mend_index(profile, &part->wait);
	vec_for_each(slow, &profile->requests.slowest)
		vec_for_each(part, &slow->waits)
			mend_index(profile, &part->wait);
	mend_path(profile, &profile->requests.path.mean);
	mend_path(profile, &profile->requests.path.tail);
}

static void mend_sites(const struct profile *profile, heap_site_list *sites)
{
	vec_for_each(site, sites)
		vec_for_each(part, &site->stacks)
			part->stack = (int64_t)((uint64_t)part->stack % profile->stacks.len);
}

static void mend_heap(struct profile *profile)
{
	struct heap *heap = &profile->heap;

	mend_sites(profile, &heap->sites);
	mend_sites(profile, &heap->mmaps);
	if (!heap->sites.len)
		vec_free(&heap->leaks);
	vec_for_each(leak, &heap->leaks)
		*leak = (int64_t)((uint64_t)*leak % heap->sites.len);
}

static void mend_request(const struct profile *profile, struct stack_request *request)
{
	request->endpoint =
		(int64_t)((uint64_t)request->endpoint % (profile->requests.endpoints.len + 1));
	if (!profile->requests.seen ||
	    request->endpoint == (int64_t)profile->requests.endpoints.len)
		request->endpoint = NO_ENDPOINT;
}

static void mend_endpoints(struct profile *profile)
{
	heap_site_list *lists[] = { &profile->heap.sites, &profile->heap.mmaps };

	vec_for_each(sample, &profile->cpu_profile.samples)
		mend_request(profile, &sample->request);
	vec_for_each(wait, &profile->waits)
		vec_for_each(part, &wait->stacks)
			mend_request(profile, &part->request);
	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		vec_for_each(site, lists[i])
			vec_for_each(part, &site->stacks)
				mend_request(profile, &part->request);
	vec_for_each(endpoint, &profile->requests.endpoints) {
		vec_for_each(part, &endpoint->waits)
			mend_index(profile, &part->wait);
		mend_path(profile, &endpoint->path);
	}
}

static void mend_timed_stacks(struct profile *profile)
{
	if (!profile->stacks.len)
		vec_free(&profile->timed_stacks);
	vec_for_each(timed, &profile->timed_stacks) {
		timed->stack = (int64_t)((uint64_t)timed->stack % profile->stacks.len);
		mend_index(profile, &timed->wait);
	}
}

static char *random_json(unsigned int seed)
{
	struct profile profile = { 0 };
	char *json;

	fill(&profile, &profile_shape, &profile, &seed);
	profile.window.seconds = 1;
	mend_stacks(&profile);
	mend_waits(&profile);
	mend_heap(&profile);
	mend_endpoints(&profile);
	mend_timed_stacks(&profile);
	json = saved(&profile);
	profile_free(&profile);
	return json;
}

static void test_any_profile_survives_loading_byte_for_byte(void **state)
{
	struct profile profile = { 0 };
	struct error err;

	(void)state;
	for (unsigned int seed = 0; seed < 300; seed++) {
		AUTO_FREE char *first = random_json(seed);
		AUTO_FREE char *second = NULL;

		if (profile_parse("x", first, strlen(first), &profile, &err) < 0)
			assert_string_equal(err.text, "");
		second = saved(&profile);
		assert_string_equal(first, second);
		profile_free(&profile);
	}
}

static void test_a_profile_cut_anywhere_is_refused(void **state)
{
	AUTO_FREE char *json = random_json(1);
	struct profile profile = { 0 };
	struct error err;

	(void)state;
	for (size_t size = 0; size < strlen(json) - 1; size += 3) {
		assert_int_equal(profile_parse("x", json, size, &profile, &err), -1);
		assert_int_equal(err.kind, ERROR_USAGE);
		assert_null(profile.texts.tree);
	}
}

static void test_absent_keys_are_unknown_and_new_keys_are_ignored(void **state)
{
	static const char json[] = "{" CORE ", \"waits\": [{}], \"syscalls\": [{\"count\": 3}]}";
	struct profile profile = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(profile_parse("x", json, strlen(json), &profile, &err), 0);
	assert_true(isnan(profile.cpu.seconds));
	assert_true(profile.counters.context_switches == UNKNOWN_COUNT);
	assert_false(profile.requests.seen);
	assert_int_equal(profile.syscalls.items[0].count, 3);
	assert_string_equal(profile.syscalls.items[0].name, "");
	profile_free(&profile);
}

static void test_a_name_from_a_later_release_is_saved_again(void **state)
{
	static const char json[] =
		"{" CORE ", \"syscalls_mode\": \"traced\", "
		"\"waits\": [{\"reason\": \"gpu\"}, {}, {\"reason\": \"disk\"}]}";
	struct profile profile = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(profile_parse("x", json, strlen(json), &profile, &err), 0);
	assert_int_equal(profile.target.kind, TARGET_PID);
	assert_int_equal(profile.heap.mode, HEAP_MODE_NONE);
	assert_string_equal(enum_name(syscalls_mode_names, profile.syscalls_mode), "unknown");
	assert_int_equal(wait_reason_of(&profile.waits.items[0]), WAIT_OTHER);
	assert_int_equal(wait_reason_of(&profile.waits.items[1]), WAIT_OTHER);
	assert_int_equal(wait_reason_of(&profile.waits.items[2]), WAIT_DISK);

	AUTO_FREE char *again = saved(&profile);

	assert_non_null(strstr(again, "\"syscalls_mode\": \"traced\""));
	assert_non_null(strstr(again, "\"reason\": \"gpu\""));
	assert_non_null(strstr(again, "\"reason\": \"\""));
	profile_free(&profile);
}

static void test_a_wrong_type_is_named_by_its_path(void **state)
{
	static const char json[] = "{" CORE ", \"processes\": [{}, {\"cpu\": {\"cores\": \"2\"}}]}";
	struct profile profile = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(profile_parse("x", json, strlen(json), &profile, &err), -1);
	assert_non_null(strstr(err.text, "\"processes[1].cpu.cores\" should be a number"));
	assert_int_equal(profile.processes.len, 0);
}

static void test_values_are_spelled_for_people_and_terminals(void **state)
{
	struct profile profile = {
		.target.name = "\033[2J\x7f\xc2\x9b\xe2\x80\xae\xe2\x80\xac\"é",
		.window.start_unix_s = 1700000000.1234,
		.cpu = { 1.0 / 3, 2, NAN },
	};
	AUTO_FREE char *json = saved(&profile);

	(void)state;
	assert_non_null(strstr(json, "\"\\u001b[2J\\u007f\\u009b\\u202e\\u202c\\\"é\""));
	assert_non_null(strstr(json, "1700000000.123,"));
	assert_non_null(
		strstr(json, "{\"seconds\": 0.333333333, \"cores\": 2, \"utilization\": null}"));
	assert_non_null(strstr(json, "\n  \"requests\": null,\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_profile_survives_loading_byte_for_byte),
		cmocka_unit_test(test_a_profile_cut_anywhere_is_refused),
		cmocka_unit_test(test_absent_keys_are_unknown_and_new_keys_are_ignored),
		cmocka_unit_test(test_a_name_from_a_later_release_is_saved_again),
		cmocka_unit_test(test_a_wrong_type_is_named_by_its_path),
		cmocka_unit_test(test_values_are_spelled_for_people_and_terminals),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
