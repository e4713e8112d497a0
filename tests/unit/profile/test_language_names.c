/* Whose code a frame is, and what is kept of a long name. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "profile/origin.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/function_name.h"

static void test_libraries_are_told_from_the_users_own_code(void **state)
{
	static const struct {
		enum language language;
		enum code_origin origin;
		const char *function, *file;
	} cases[] = {
		{ LANGUAGE_PYTHON, ORIGIN_OWN, "view", "/srv/app/views.py" },
		{ LANGUAGE_PYTHON, ORIGIN_STANDARD, "loads",
		  "/usr/lib/python3.11/json/__init__.py" },
		{ LANGUAGE_PYTHON, ORIGIN_PACKAGE, "f",
		  "/app/.venv/lib/python3.12/site-packages/a.py" },
		{ LANGUAGE_JAVA, ORIGIN_OWN, "com.shop.Cart.add", "Cart.java" },
		{ LANGUAGE_JAVA, ORIGIN_OWN, "javabeans.Cart.add", "Cart.java" },
		{ LANGUAGE_JAVA, ORIGIN_STANDARD, "java.util.HashMap.get", "HashMap.java" },
		{ LANGUAGE_JAVA, ORIGIN_PACKAGE, "org.apache.catalina.Valve.invoke", "Valve.java" },
		{ LANGUAGE_GO, ORIGIN_OWN, "shop.example/cart.Add", "/src/cart/add.go" },
		{ LANGUAGE_GO, ORIGIN_STANDARD, "net/http.(*conn).serve", "net/http/server.go" },
		{ LANGUAGE_GO, ORIGIN_PACKAGE, "a.example/b.F",
		  "/go/pkg/mod/a.example/b@v1.2.0/f.go" },
		{ LANGUAGE_JAVASCRIPT, ORIGIN_OWN, "add", "/app/cart.js" },
		{ LANGUAGE_JAVASCRIPT, ORIGIN_STANDARD, "map", "" },
		{ LANGUAGE_JAVASCRIPT, ORIGIN_PACKAGE, "next",
		  "/app/node_modules/express/router.js" },
		{ LANGUAGE_PHP, ORIGIN_PACKAGE, "Kernel::handle",
		  "/app/vendor/laravel/Kernel.php" },
		{ LANGUAGE_RUBY, ORIGIN_PACKAGE, "call",
		  "/usr/lib/ruby/gems/3.1.0/gems/rack/a.rb" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++)
		if (frame_origin(&(struct frame){ .function = cases[i].function,
						  .file = cases[i].file,
						  .language = cases[i].language }) !=
		    cases[i].origin)
			fail_msg("%s in %s", cases[i].function, cases[i].file);
}

static void test_a_long_name_keeps_its_own_part(void **state)
{
	static const char *const cases[][2] = {
		{ "com.example.shop.checkout.CartService.addItem", "...CartService.addItem" },
		{ "shop::Cart<std::pair<int, long> >::add(int, char) const", "shop::Cart<>::add" },
		{ "shop.example/internal/cart.(*Store).Add", "...cart.(*Store).Add" },
		{ "short", "short" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO_FREE char *clipped = function_name_clip(cases[i][0], 24);

		assert_string_equal(clipped, cases[i][1]);
	}
}

static void test_any_name_fits(void **state)
{
	static const char letters[] = "ab.:/<>[]() \\\n\x1b\xc3\xb6";
	char name[80] = "";

	(void)state;
	srandom(1);
	for (int round = 0; round < 20000; round++) {
		size_t length = random() % sizeof(name), columns = 4 + random() % 40;

		for (size_t i = 0; i < length; i++)
			name[i] = letters[random() % (sizeof(letters) - 1)];
		name[length] = '\0';

		AUTO_FREE char *clipped = function_name_clip(name, columns);

		assert_in_range(escaped_width(clipped), 0, columns);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_libraries_are_told_from_the_users_own_code),
		cmocka_unit_test(test_a_long_name_keeps_its_own_part),
		cmocka_unit_test(test_any_name_fits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
