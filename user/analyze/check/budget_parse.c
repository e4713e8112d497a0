/* KEY<VALUE, and files of them. */
#include <fnmatch.h>
#include <math.h>
#include <string.h>

#include "analyze/check/budget.h"
#include "util/alloc.h"
#include "util/prefix.h"
#include "util/saved_text.h"

#define EXAMPLE "Write it like 'requests.demand_ms<2'."
#define SPACES " \t\v\f\n"
#define BURST_UTILIZATION 1.2
#define LEAST_PERCENTAGE 2 /* from here, a share without its % sign has only lost it */

enum dimension {
	PLAIN,
	TIME,
	SIZE,
	RATE,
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
	{ "*hours_to_limit", TIME, 3600e9 },
	{ "@(*per_second|*.ceiling|*.xmax)", RATE, 1 },
	{ "*@(share|share_error|utilization|_rate|headroom|overhead|.cost|.tolerance)", SHARE,
	  100 },
	{ "*", PLAIN, 1 },
};

static const struct key_unit value_units[] = {
	{ "ns", TIME, 1 },
	{ "@(u|\u00b5|\u03bc)s", TIME, 1e3 }, /* the micro sign, and the Greek letter */
	{ "ms", TIME, 1e6 },
	{ "s", TIME, 1e9 },
	{ "min", TIME, 60e9 },
	{ "h", TIME, 3600e9 },
	{ "?(req)/s", RATE, 1 },
	{ "b", SIZE, 1 },
	{ "k?(b|ib)", SIZE, 0x1p10 },
	{ "m?(b|ib)", SIZE, 0x1p20 },
	{ "g?(b|ib)", SIZE, 0x1p30 },
	{ "t?(b|ib)", SIZE, 0x1p40 },
	{ "%", SHARE, 1 },
};

static const char *const units_in_words[] = {
	[PLAIN] = "no unit",	  [TIME] = "ns, us, ms, s, min, h or no unit",
	[RATE] = "/s or no unit", [SIZE] = "K, M, G, T or no unit",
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
	static const char *const quotes[][2] = {
		{ "'", "'" }, { "\"", "\"" }, { "\u2018", "\u2019" }, { "\u201c", "\u201d" }
	};
	size_t length = strlen(text);

	for (size_t i = 0; i < ARRAY_LEN(quotes); i++) {
		size_t bytes = strlen(quotes[i][0]);

		if (length >= 2 * bytes && after_prefix(text, quotes[i][0]) &&
		    strcmp(text + length - bytes, quotes[i][1]) == 0) {
			text[length - bytes] = '\0';
			return trimmed(text + bytes);
		}
	}
	return text;
}

static const struct key_unit *unit_of(const struct key *key)
{
	const struct key_unit *own = key_units;

	while (!fits(own, key->plain))
		own++;
	return own;
}

static int apply_unit(const char *suffix, struct budget_rule *rule, struct error *err)
{
	const struct key_unit *own = unit_of(&rule->key);

	for (size_t i = 0; i < ARRAY_LEN(value_units); i++) {
		if (value_units[i].dimension == own->dimension && fits(&value_units[i], suffix)) {
			rule->limit = rule->limit * value_units[i].size / own->size;
			return 0;
		}
	}
	return fail(err, ERROR_USAGE, "unexpected '%.40s' after the number. %s takes %s.", suffix,
		    rule->key.text, units_in_words[own->dimension]);
}

/* An overhead or the use of a limit has no bound, and a quota lets a burst through. */
static double largest_share(const struct key *key)
{
	if (fnmatch("*cpu.utilization", key->plain, 0) == 0)
		return BURST_UTILIZATION;
	return fnmatch("*@(utilization|overhead|tolerance)", key->plain, FNM_EXTMATCH) == 0
		       ? INFINITY
		       : 1;
}

/* A limit that the share cannot reach would decide the check in advance. */
static int check_share(const struct budget_rule *rule, bool has_unit, struct error *err)
{
	double most = largest_share(&rule->key);

	if (unit_of(&rule->key)->dimension != SHARE ||
	    (rule->limit <= most && (has_unit || rule->limit < LEAST_PERCENTAGE)))
		return 0;
	if (has_unit || rule->limit / 100 > most)
		return fail(err, ERROR_USAGE,
			    "%s is a share, and shares run from 0 to 1. Give at most 1, or 100%%.",
			    rule->key.text);
	return fail(err, ERROR_USAGE,
		    "%s is a share, and shares run from 0 to 1. Write %g%% or %g, not %g.",
		    rule->key.text, rule->limit, rule->limit / 100, rule->limit);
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
	return check_share(rule, *end, err);
}

static const struct relation {
	const char *typed, *meant;
} relations[] = {
	{ "<=", "<=" }, { ">=", ">=" },	    { "<", "<" },
	{ ">", ">" },	{ "\u2264", "<=" }, { "\u2265", ">=" },
};

/* The last one, as a C++ function's name in the key may hold others. */
static const struct relation *find_relation(char *text, char **place)
{
	const struct relation *last = NULL;

	for (char *at = text; *at; at++) {
		const struct relation *found =
			array_find(each, relations, after_prefix(at, each->typed));

		if (found) {
			last = found;
			*place = at;
		}
	}
	return last;
}

int budget_parse(const char *text, budget_list *budgets, struct error *err)
{
	/* What is pasted on a command line has the same odd spaces as what is pasted in a file. */
	AUTO_FREE char *copy = saved_text(text, strlen(text)) ?: xstrdup(text);
	char *key = unquoted(trimmed(copy)), *place = key, *limit;
	const struct relation *relation = find_relation(key, &place);
	struct budget_rule rule = { 0 };

	if (budgets->len == BUDGETS_MAX)
		return fail(err, ERROR_USAGE, "more than the limit of %d budgets.", BUDGETS_MAX);
	if (!relation)
		return fail(err, ERROR_USAGE, "'%.80s' has no < or >. " EXAMPLE, key);
	rule.relation = relation->meant;
	limit = trimmed(place + strlen(relation->typed));
	if (place == key || !*limit)
		return fail(err, ERROR_USAGE, "'%.80s' lacks a key or a value. " EXAMPLE, key);
	*place = '\0';
	if (key_parse(trimmed(key), &rule.key, err) < 0)
		return -1;
	if (parse_limit(limit, &rule, err) < 0) {
		key_free(&rule.key);
		return -1;
	}
	*vec_push(budgets) = rule;
	return 0;
}

/* Inside a row's brackets, a # is part of the name, as in Ruby's Cart#total. */
static void cut_comment(char *line)
{
	for (int depth = 0; *line && (*line != '#' || depth > 0); line++)
		depth += (*line == '[') - (*line == ']');
	*line = '\0';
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

		cut_comment(line);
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
