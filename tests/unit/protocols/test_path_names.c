#include "tests/unit/protocols/conversation.h"

#include "protocols/names/path.h"

static const char *name_of(struct piece target)
{
	static struct name name;

	name_clear(&name);
	if (!name_add_path(&name, target))
		return "<cut>";
	require_fit_name(name.text);
	return name.text;
}

#define assert_path(target, name) assert_string_equal(name_of(piece_of(target)), name)

TEST(test_the_words_of_real_routes_are_kept)
{
	struct piece paths = piece_of("/ /api/v1/users/ /v2.1/oauth2/s3/ec2 "
				      "/apis/v1beta1/namespaces/configmaps /healthz /readyz "
				      "/.well-known/openid-configuration /_cluster/health /_bulk "
				      "/graphql /favicon.ico /robots.txt "
				      "/wp-admin/admin-ajax.php /xmlrpc.php /getUserById "
				      "/exportCSV /getAPIKeys /Account/LogOn "
				      "/twirp/shop.Cart/AddItem /2fa/i18n /webhooks/github "
				      "/checkout/thumbnails/subscriptions "
				      "/query_range /debug/pprof /dashboard/workflows/bookmarks "
				      "/sitemap.xml /jwks.json /a/b/js/css "
				      "/oauth/userinfo /saml/sso /websocket /upload/jpg "
				      "/sync/analytics /quiz/proxy");

	for (struct piece path; (path = take_word(&paths)).length;)
		if (!piece_is(path, name_of(path)))
			fail_msg("%.*s became %s", (int)path.length, path.bytes, name_of(path));
}

TEST(test_ids_tokens_and_addresses_are_hidden)
{
	struct piece ids = piece_of(
		"7 -1 3.14 2024-01-31 123e4567-e89b-12d3-a456-426614174000 deadbeef a1b2 user42 "
		"dQwAwXWgXcQ "
		"eyJhbGciOiJub25lIn0.e30. ann@example.com ann.lee example.com 10.0.0.1 ::1 a%20b "
		"caf\xc3\xa9 "
		"~ann key=value SUMMER xkqjzvbw how-to-name-a-long-post YWJj+Zw== file.secret");

	for (struct piece id; (id = take_word(&ids)).length;)
		assert_string_equal(name_of(JOIN(BYTES("/a/"), id, BYTES("/b"))), "/a/{id}/b");
	assert_path("/img/8f3a9c.png", "/img/{id}.png");
}

TEST(test_only_the_path_of_a_target_is_named)
{
	assert_path("/a?b/c", "/a");
	assert_path("/a#b/c", "/a");
	assert_path("/a;jsessionid=b/c", "/a");
	assert_path("https://ann:se/cret@host/a?b", "/a");
	assert_path("http://host?b/c", "/");
	assert_path("secret/a", "/");
	assert_path("/a/b/c/d/e/f/g/h/i/j", "/a/b/c/d/e/f/g/h/...");
}

static int count_shown(const char *alphabet, size_t length)
{
	int shown = 0;

	for (int run = 0; run < 10000; run++) {
		char path[64] = "/";

		for (size_t i = 1; i <= length; i++)
			path[i] = alphabet[roll(strlen(alphabet))];
		shown += strcmp(name_of(piece_of(path)), "/{id}") != 0;
	}
	return shown;
}

#define SMALL "abcdefghijklmnopqrstuvwxyz"
#define BASE64 SMALL "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

/* Of 10000. A short token can be a word by chance. */
TEST(test_random_tokens_are_hidden)
{
	assert_int_equal(count_shown("0123456789abcdef", 8), 0);
	assert_int_equal(count_shown(BASE64, 22), 0);
	assert_int_equal(count_shown(SMALL, 24), 0);
	assert_in_range(count_shown(BASE64, 11), 0, 50);
	assert_in_range(count_shown(SMALL "0123456789", 16), 0, 5);
	assert_in_range(count_shown(SMALL, 16), 0, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_words_of_real_routes_are_kept),
		cmocka_unit_test(test_ids_tokens_and_addresses_are_hidden),
		cmocka_unit_test(test_only_the_path_of_a_target_is_named),
		cmocka_unit_test(test_random_tokens_are_hidden),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
