#include "tests/unit/protocols/conversation.h"

#include "protocols/routes.h"

#define ROUTES(name) __attribute__((cleanup(free_routes))) struct routes *name = routes_create()

static void free_routes(struct routes **routes)
{
	routes_free(*routes);
}

/* A different word for each number. */
static uint32_t add(struct routes *routes, const char *before, size_t number, const char *after)
{
	char word[8] = "w";

	for (size_t i = 1; number; number /= 26)
		word[i++] = 'a' + number % 26;

	AUTO_FREE char *name = xasprintf("%s%s%s", before, word, after);

	return routes_add(routes, name);
}

static void assert_route(const struct routes *routes, uint32_t route, const char *expected)
{
	assert_int_not_equal(route, NO_ROUTE);

	AUTO_FREE char *name = routes_name(routes, route);

	assert_string_equal(name, expected);
}

TEST(test_many_values_become_an_id_in_earlier_routes_too)
{
	ROUTES(routes);
	uint32_t first = routes_add(routes, "DELETE /users/ann/posts");
	uint32_t picture = routes_add(routes, "GET /users/ann.png"), last = 0;

	assert_int_equal(first, 0);
	assert_route(routes, first, "DELETE /users/ann/posts");
	for (size_t i = 0; i < 5000; i++)
		last = add(routes, "GET /users/", i, "/posts");
	assert_route(routes, first, "DELETE /users/{id}/posts");
	assert_route(routes, picture, "GET /users/{id}.png");
	assert_route(routes, 2, "GET /users/{id}/posts");
	assert_in_range(last, 0, 50);
	assert_int_equal(routes_add(routes, "GET /users/{id}/posts"), last);
}

TEST(test_merged_subtrees_are_judged_together)
{
	ROUTES(routes);

	for (size_t i = 0; i < 100; i++) {
		AUTO_FREE char *repository =
			xasprintf("/repo%c%c", (int)('a' + i / 26), (int)('a' + i % 26));

		add(routes, "GET /code/", i, repository);
	}
	assert_route(routes, 0, "GET /code/{id}/{id}");
}

TEST(test_busy_fixed_routes_keep_their_names)
{
	ROUTES(routes);

	for (size_t i = 0; i < 3000; i++) {
		add(routes, "GET /api/", i % 30, "");
		add(routes, "GET /shop/{id}/", i % 30, "");
	}
	assert_route(routes, 2, "GET /api/wb");
	assert_route(routes, 3, "GET /shop/{id}/wb");
}

TEST(test_a_large_api_gets_its_names_back_once_its_routes_are_busy)
{
	ROUTES(routes);

	for (size_t i = 0; i < 100 * 60; i++)
		add(routes, "GET /api/v1/", i % 100, "");
	for (size_t i = 0; i < 100; i++)
		assert_int_not_equal(add(routes, "GET /api/v1/", i, ""),
				     routes_add(routes, "GET /api/v1/{id}"));
}

TEST(test_a_hot_id_is_hidden_and_a_common_word_is_not)
{
	ROUTES(routes);
	uint32_t hot = 0, common = 0;

	for (size_t i = 0; i < 1000; i++) {
		hot = routes_add(routes, "GET /users/ann");
		common = routes_add(routes, "GET /users/me");
		add(routes, "GET /users/", i, "");
	}
	assert_route(routes, 0, "GET /users/{id}");
	assert_route(routes, hot, "GET /users/{id}");
	assert_route(routes, common, "GET /users/me");
}

TEST(test_too_many_values_are_ids_however_busy)
{
	ROUTES(routes);

	for (size_t i = 0; i < 2000; i++)
		add(routes, "GET /teams/", i / 20, "");
	assert_route(routes, 0, "GET /teams/{id}");
}

TEST(test_a_report_hides_values_that_were_each_seen_once)
{
	ROUTES(routes);

	for (size_t i = 0; i < 20; i++)
		add(routes, "GET /users/", i, "");
	assert_route(routes, 0, "GET /users/{id}");
}

TEST(test_a_scanner_does_not_swallow_the_busy_routes)
{
	ROUTES(routes);
	uint32_t early = 0, late = 0, scanned = 0;

	for (size_t i = 0; i < 20; i++)
		early = routes_add(routes, "GET /checkout");
	for (size_t i = 0; i < 20000; i++) {
		scanned = add(routes, "GET /", i, "");
		if (i > 1000 && i % 20 == 0)
			late = routes_add(routes, "GET /basket/items");
	}
	assert_route(routes, early, "GET /checkout");
	assert_route(routes, late, "GET /basket/items");
	assert_route(routes, scanned, "GET /{id}");
}

TEST(test_routes_run_out_and_the_known_ones_go_on)
{
	ROUTES(routes);
	size_t refused = 0;

	routes_add(routes, "GET /");
	for (size_t i = 0; i < 100000; i++) {
		char name[] = "GET /a/a/a/a/a/a/a/a";

		for (size_t at = 5; at < sizeof(name); at += 2)
			name[at] += roll(8);

		uint32_t route = routes_add(routes, name);

		refused += route == NO_ROUTE;
		assert_true(route == NO_ROUTE || route < 8192);
	}
	assert_true(refused > 0);
	assert_int_equal(routes_add(routes, "GET /"), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_many_values_become_an_id_in_earlier_routes_too),
		cmocka_unit_test(test_merged_subtrees_are_judged_together),
		cmocka_unit_test(test_busy_fixed_routes_keep_their_names),
		cmocka_unit_test(test_a_large_api_gets_its_names_back_once_its_routes_are_busy),
		cmocka_unit_test(test_a_hot_id_is_hidden_and_a_common_word_is_not),
		cmocka_unit_test(test_too_many_values_are_ids_however_busy),
		cmocka_unit_test(test_a_report_hides_values_that_were_each_seen_once),
		cmocka_unit_test(test_a_scanner_does_not_swallow_the_busy_routes),
		cmocka_unit_test(test_routes_run_out_and_the_known_ones_go_on),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
