#include "protocols/names/path.h"
#include "protocols/routes.h"
#include "protocols/sql/normalize.h"
#include "tests/unit/protocols/listener.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void name_statement(struct piece text, enum dialect dialect)
{
	struct name name;
	struct decoded_request request = sql_request(&name, text, dialect);

	require(request.name || text.cut);
	if (request.name) {
		require_fit_name(request.name);
		require(!strchr(request.name, '\''));
	}
}

/* Whatever it holds, a string with its quotes doubled is one literal. */
static void name_literal(struct piece content)
{
	AUTO_FREE char *text = xcalloc(2 * content.length + sizeof("DO ''"), 1);
	char *end = stpcpy(text, "DO '");
	struct name name;

	for (size_t i = 0; i < content.length; i++) {
		*end++ = content.bytes[i] ?: ' ';
		if (content.bytes[i] == '\'')
			*end++ = '\'';
	}
	*end = '\'';

	const char *result = sql_request(&name, piece_of(text), DIALECT_POSTGRESQL).name;

	require(!strcmp(result, "DO ?") || !strcmp(result, "DO ? ..."));
}

/* Each line is a target. Its asterisk takes enough values to make routes merge. */
static void name_routes(struct piece lines)
{
	struct routes *routes = routes_create();
	uint32_t count = 0;

	for (int line = 0; lines.length && line < 32; line++) {
		struct name path = { 0 }, name;
		struct piece target = take_until(&lines, '\n');
		const uint8_t *star = memchr(target.bytes, '*', target.length);

		if (!name_add_path(&path, target) ||
		    !http_request(&name, "GET", path.text).is_route)
			continue;
		require_fit_name(name.text);
		require(!strpbrk(path.text, "?#;%@=& "));
		for (size_t i = 0; i < (star ? 50 : 1); i++) {
			char *varied = star ? strstr(name.text, "{id}") : NULL;
			struct name copy = name;

			if (varied)
				copy.text[varied - name.text] = 'A' + (i + line) % 58;

			uint32_t route = routes_add(routes, copy.text);

			require(route <= count || route == NO_ROUTE);
			count += route == count;
		}
	}
	while (count--) {
		AUTO_FREE char *name = routes_name(routes, count);

		require_fit_name(name);
	}
	routes_free(routes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct piece text = { .bytes = data, .length = size, .cut = size % 2 };

	name_statement(text, DIALECT_POSTGRESQL);
	name_statement(text, DIALECT_MYSQL);
	name_literal(text);
	name_routes(text);
	return 0;
}
