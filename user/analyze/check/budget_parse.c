/* KEY<VALUE, and files of them. */
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analyze/check/budget.h"
#include "util/alloc.h"
#include "util/saved_text.h"

#define EXAMPLE "Write it like 'requests.demand_ms<2'."
#define SPACES " \t\v\f"

enum dimension {
	PLAIN,
	TIME,
	SIZE,
	SHARE
};

/* A key's unit is in its name. The first pattern that fits counts. */
static const struct key_unit {
	const char *pattern;
	enum dimension dimension;
	double size;
} key_units[] = {
	{ "*bytes*", SIZE, 1 },
	{ "*[._]ms?([._]*)", TIME, 1e6 },
	{ "*@(_s|_s.*|.seconds)", TIME, 1e9 },
	{ "*@(share|utilization|_rate|headroom|overhead|.cost)", SHARE, 100 },
	{ "*", PLAIN, 1 },
};

static const struct key_unit value_units[] = {
	{ "ns", TIME, 1 },
	{ "us", TIME, 1e3 },
	{ "ms", TIME, 1e6 },
	{ "s", TIME, 1e9 },
	{ "b", SIZE, 1 },
	{ "k?(b|ib)", SIZE, 0x1p10 },
	{ "m?(b|ib)", SIZE, 0x1p20 },
	{ "g?(b|ib)", SIZE, 0x1p30 },
	{ "t?(b|ib)", SIZE, 0x1p40 },
	{ "%", SHARE, 1 },
};

static const char *const units_in_words[] = {
	[PLAIN] = "no unit",
	[TIME] = "ns, us, ms, s or no unit",
	[SIZE] = "K, M, G, T or no unit",
	[SHARE] = "% or no unit",
};

static bool fits(const struct key_unit *unit, const char *text)
{
	return fnmatch(unit->pattern, text, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static char *trimmed(char *text)
{
	size_t length;

	text += strspn(text, SPACES);
	for (length = strlen(text); length && strchr(SPACES, text[length - 1]);)
		text[--length] = '\0';
	return text;
}

/* The quotes that a shell needs come along when a budget is pasted into a file. */
static char *unquoted(char *text)
{
	size_t length = strlen(text);

	if (length < 2 || !strchr("'\"", *text) || text[length - 1] != *text)
		return text;
	text[length - 1] = '\0';
	return trimmed(text + 1);
}

static int apply_unit(const char *suffix, struct budget_rule *rule, struct error *err)
{
	const struct key_unit *own = key_units;

	while (!fits(own, rule->key.plain))
		own++;
	for (size_t i = 0; i < ARRAY_LEN(value_units); i++) {
		if (value_units[i].dimension == own->dimension && fits(&value_units[i], suffix)) {
			rule->limit = rule->limit * value_units[i].size / own->size;
			return 0;
		}
	}
	return fail(err, ERROR_USAGE, "unexpected '%.40s' after the number. %s takes %s.", suffix,
		    rule->key.text, units_in_words[own->dimension]);
}

static int parse_limit(char *text, struct budget_rule *rule, struct error *err)
{
	char *end;

	rule->limit = strtod(text, &end);
	if (end == text || end > text + strspn(text, "0123456789.eE+-") || strchr(text, ','))
		return fail(err, ERROR_USAGE,
			    "'%.40s' is not a number. Write it like 1500 or 2.5, without commas.",
			    text);
	if (*end && apply_unit(trimmed(end), rule, err) < 0)
		return -1;
	if (!isfinite(rule->limit))
		return fail(err, ERROR_USAGE, "'%.40s' is too large a number.", text);
	return 0;
}

/* The last one, as a C++ function's name in the key may hold others. */
static char *find_relation(char *text)
{
	char *last = NULL;

	for (char *at = text; (at = strpbrk(at, "<>")); at++)
		last = at;
	return last;
}

int budget_parse(const char *text, budget_list *budgets, struct error *err)
{
	static const char *const relations[2][2] = { { "<", "<=" }, { ">", ">=" } };
	AUTO_FREE char *copy = xstrdup(text);
	char *key = unquoted(trimmed(copy)), *relation = find_relation(key), *limit;
	struct budget_rule rule = { 0 };

	if (budgets->len == BUDGETS_MAX)
		return fail(err, ERROR_USAGE, "more than the limit of %d budgets.", BUDGETS_MAX);
	if (!relation)
		return fail(err, ERROR_USAGE, "'%.80s' has no < or >. " EXAMPLE, key);
	rule.relation = relations[*relation == '>'][relation[1] == '='];
	limit = trimmed(relation + strlen(rule.relation));
	if (relation == key || !*limit)
		return fail(err, ERROR_USAGE, "'%.80s' lacks a key or a value. " EXAMPLE, key);
	*relation = '\0';
	if (key_parse(trimmed(key), &rule.key, err) < 0)
		return -1;
	if (parse_limit(limit, &rule, err) < 0) {
		key_free(&rule.key);
		return -1;
	}
	*vec_push(budgets) = rule;
	return 0;
}

int budget_parse_file(const char *name, const char *data, size_t size, budget_list *budgets,
		      struct error *err)
{
	AUTO_FREE char *text = saved_text(data, size);
	size_t before = budgets->len, number = 1;
	struct error cause;

	if (!text)
		return fail(err, ERROR_USAGE, "%s is not text. Save it as UTF-8.", name);
	for (char *rest = text; rest; number++) {
		char *line = strsep(&rest, "\n");

		*strchrnul(line, '#') = '\0';
		if (*trimmed(line) && budget_parse(line, budgets, &cause) < 0)
			return fail(err, ERROR_USAGE, "%s, line %zu: %s", name, number, cause.text);
	}
	if (budgets->len == before)
		return fail(err, ERROR_USAGE,
			    "%s has no budgets. Put one on each line, like requests.demand_ms<2.",
			    name);
	return 0;
}

void budgets_free(budget_list *budgets)
{
	vec_for_each(rule, budgets)
		key_free(&rule->key);
	vec_free(budgets);
}
