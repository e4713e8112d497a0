#include "tests/unit/rendered.h"

#include "profile/file/load.h"
#include "util/alloc.h"

static void add_site(struct profile *p, const char *name, int64_t bytes, int64_t growth_per_s)
{
	struct heap_site *site = vec_push(&p->heap.sites);

	*site = (struct heap_site){ .function = name,
				    .file = "src/a.c",
				    .line = 7,
				    .count = bytes / 64,
				    .bytes = bytes,
				    .count_share = (double)bytes / 1024000,
				    .bytes_share = (double)bytes / 1024000,
				    .live_count = 1 + growth_per_s * 10 / 64,
				    .live_bytes = 64 + growth_per_s * 10,
				    .peak_bytes = 128 + growth_per_s * 10,
				    .mean_age_s = 5,
				    .oldest_age_s = 10 };
	for (int i = 1; i <= 40; i++)
		*vec_push(&site->live_bytes_over_time) = 64 + growth_per_s * i / 4;
	*vec_push(&site->size_classes) =
		(struct size_class){ 64, site->count, site->live_count, site->live_bytes };
	p->heap.count += site->count;
	p->heap.observed += site->count;
	p->heap.bytes += bytes;
	p->heap.live_count += site->live_count;
	p->heap.live_bytes += site->live_bytes;
}

/* Only the first site has a stack. */
static struct profile leaking(void)
{
	struct profile p = server(1000, 1, WAIT_DISK, 0);
	struct stack *stack = vec_push(&p.stacks);

	p.target.kind = TARGET_PID;
	p.heap = (struct heap){ .mode = HEAP_MODE_LIVE, .allocator = "glibc" };
	add_site(&p, "churn", 896000, 0);
	add_site(&p, "drip", 64000, 640);
	add_site(&p, "gush", 64000, 6400);
	*vec_push(&p.heap.size_classes) =
		(struct size_class){ 64, p.heap.count, p.heap.live_count, p.heap.live_bytes };
	*vec_push(&p.frames) = (struct frame){ .function = "churn" };
	*vec_push(&p.frames) = (struct frame){ .function = "main", .file = "m.c", .line = 3 };
	*vec_push(&stack->frames) = 0;
	*vec_push(&stack->frames) = 1;
	stack->end = STACK_WHOLE;
	*vec_push(&p.heap.sites.items->stacks) =
		(struct heap_stack){ 100, 100, 0, 1, .request.endpoint = NO_ENDPOINT };
	p.memory = (struct memory){ .rss_bytes = 1 << 20,
				    .peak_bytes = 2 << 20,
				    .limit_bytes = 1 << 30 };
	p.pauses = (struct pause_summary){
		.seen = true, .markers = "python:gc__start,gc__done", .count = 2, .total_ms = 8
	};
	*vec_push(&p.pauses.kinds) = (struct pause_kind){ .name = "generation 2", .count = 2 };
	*vec_push(&p.requests.slowest) = (struct slow_request){ .response_ms = 8, .pause_ms = 4 };
	*vec_push(&p.requests.slowest) = (struct slow_request){ .response_ms = 2 };
	analyze_profile(&p);
	return p;
}

static void test_the_fastest_leak_leads_however_little_it_allocates(void **state)
{
	struct profile p = leaking();

	(void)state;
	assert_int_equal(p.heap.leaks.len, 2);
	assert_int_equal(p.heap.leaks.items[0], 2);
	assert_float_equal(p.heap.sites.items[2].growth_bytes_per_s, 6400, 100);
	assert_float_equal(p.heap.per_request, 16, 1e-6);
	assert_float_equal(p.heap.sites.items[0].bytes_per_request, 896, 1e-6);
	expect_text(&p, "live", "\n\nLeak       gush (a.c:7) grows by 2");
	expect_text(&p, "summary", "Leak       gush");
	expect_text(&p, "details", "RSS 1 MB, peak 2 MB");
	expect_text(&p, "details", "pauses overlap 1 of the 2 slowest requests, for 50%");
	expect_text(&p, "heap", "100%  main (m.c:3)");
	expect_text(&p, "heap", "generation 2");
	profile_free(&p);
}

static void test_folded_bytes_include_sites_without_stacks(void **state)
{
	struct profile p = leaking();
	AUTO_FREE char *all = rendered(&p, "heap", "folded");
	AUTO_FREE char *live = rendered(&p, "live", "folded");

	(void)state;
	assert_string_equal(
		all,
		"server;[lost];drip 64000\nserver;[lost];gush 64000\nserver;main;churn 896000\n");
	assert_string_equal(
		live, "server;[lost];drip 6464\nserver;[lost];gush 64064\nserver;main;churn 64\n");
	profile_free(&p);
}

static void test_a_sample_shows_error_bars_or_else_shares(void **state)
{
	struct profile p = leaking();

	(void)state;
	p.heap.mode = HEAP_MODE_SAMPLED;
	p.heap.sites.items->count_error = 1400;
	expect_text(&p, "heap", "~14,000 ±10%");
	p.heap.count = p.heap.bytes = UNKNOWN_COUNT;
	vec_for_each(site, &p.heap.sites)
		site->count = site->bytes = UNKNOWN_COUNT;
	profile_unavailable(&p, "heap.count", "too few bursts");
	expect_text(&p, "heap", "shares only: too few bursts");
	expect_text(&p, "heap", "88%  churn");
	expect_text(&p, "live", "--heap live");
	assert_non_null(render_why_empty(
		&p, &(struct render_options){ .view = "heap", .format = "pprof" }));
	profile_free(&p);
}

static void test_hostile_names_and_numbers_are_harmless(void **state)
{
	struct profile p = leaking();

	(void)state;
	p.heap.allocator = p.pauses.markers = p.pauses.kinds.items->name = "\033[2J\xff";
	p.frames.items[1].function = p.heap.allocator;
	vec_for_each(site, &p.heap.sites) {
		site->function = site->file =
			"\033[2J\xff a name that is far too long for any column of the report";
		site->count = site->bytes = site->live_bytes = site->count_error = INT64_MAX;
		site->growth_bytes_per_s = site->mean_age_s = 1e308;
	}
	expect_text(&p, "heap", "\\x1b[2J");
	expect_text(&p, "live", "\\x1b[2J");
	expect_text(&p, "summary", "\\x1b[2J");
	profile_free(&p);
}

/* Frees the profile. */
static void expect_refusal(struct profile p, const char *key)
{
	AUTO_FREE char *json = rendered(&p, NULL, "json");
	struct error err;

	profile_free(&p);
	assert_int_equal(profile_parse("saved", json, strlen(json), &p, &err), -1);
	assert_contains(err.text, key);
}

static void test_indexes_out_of_range_are_refused(void **state)
{
	struct profile p = leaking();

	(void)state;
	p.heap.leaks.items[1] = 3;
	expect_refusal(p, "heap.leaks[1]");
	p = leaking();
	p.heap.sites.items->stacks.items->stack = 1;
	expect_refusal(p, "heap.sites[0]");
	p = leaking();
	vec_push(&vec_push(&p.heap.mmaps)->stacks)->stack = -1;
	expect_refusal(p, "heap.mmaps[0]");
}

static void test_a_profile_without_a_heap_still_opens(void **state)
{
	const char *json =
		"{\"format\": 1, \"target\": {\"kind\": \"pid\"}, \"cpu\": {}, \"time\": {},"
		"\"window\": {\"seconds\": 1}, \"verdict\": {}}";
	struct profile p = { 0 };
	struct error err;

	(void)state;
	assert_int_equal(profile_parse("saved", json, strlen(json), &p, &err), 0);
	expect_text(&p, "heap", "has no allocations");
	expect_text(&p, "live", "--heap live");
	profile_free(&p);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_fastest_leak_leads_however_little_it_allocates),
		cmocka_unit_test(test_folded_bytes_include_sites_without_stacks),
		cmocka_unit_test(test_a_sample_shows_error_bars_or_else_shares),
		cmocka_unit_test(test_hostile_names_and_numbers_are_harmless),
		cmocka_unit_test(test_indexes_out_of_range_are_refused),
		cmocka_unit_test(test_a_profile_without_a_heap_still_opens),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
