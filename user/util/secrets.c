/*
 * Each rule marks bytes as hidden, and none unmarks. An argument with spaces may be a script, so
 * the rules see its words too.
 */
#include "util/secrets.h"

#include <ctype.h>
#include <string.h>

#include "util/prefix.h"
#include "util/vec.h"

#define MOST_DEPTH 4 /* of scripts in scripts */
#define NAME_BYTES 96
#define LEAST_RANDOM 20
#define LEAST_KNOWN_TOKEN 16
#define BLANKS " \t\r\n"
#define QUOTES "'\""
#define SEPARATORS BLANKS ";&|()`"

#define PATTERNS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* clang-format off */

/* In lower case, with "-" for "_" and ".". */
static const char *const secret_names[] = {
	"*password*", "*passwd*", "*passphrase*", "*passcode*", "*secret*", "*credential*",
	"*authorization*", "*cookie", "*cookies", "*signature", "*token", "*token-*", "*key",
	"*key-*", "*keys", "*key[0-9]*", "*token[0-9]*", "*-pass-*", "pass-*",
	"*pass", "*passin", "*passout", "*pwd", "pw", "*-pw", "*auth", "sig", "pin",
	"*-pin", "otp", "*-otp", "*jwt", "*bearer", "*-pat", "*creds", "*salt", "*dsn", "*session",
	"*sessionid", "*session-id", "*webhook", "*webhook-url", NULL
};
/* They say where a secret is, or that there is none. */
static const char *const harmless_names[] = {
	"*-file", "*-path", "*-dir", "*-stdin", "no-*", "*bypass", "oldpwd", NULL
};
/* Words that a secret follows. */
static const char *const introductions[] = { "basic", "identified", NULL };

static const char *const token_prefixes[] = {
	"ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xoxb-", "xoxp-", "xoxa-",
	"sk-", "sk_live_", "sk_test_", "rk_live_", "AKIA", "ASIA", "AIza", "ya29", "eyJ", "hf_",
	"npm_", "pypi-", NULL
};

static const char *const shells[] = {
	"sh", "bash", "dash", "ash", "zsh", "ksh", "su", "busybox", NULL
};

/* Options that mean a secret only to some programs, or after some subcommand. */
static const struct program_rule {
	const char *const *programs;
	const char *letters;
	const char *const *options;
	bool only_attached; /* alone, the option asks for it at the terminal */
	bool hides_all;     /* but the first argument */
} program_rules[] = {
	{ PATTERNS("mysql*", "mariadb*", "7z*", "rar", "unrar"), "p", .only_attached = true },
	{ PATTERNS("sshpass", "login", "mongo*", "cqlsh", "mqtt*"), .letters = "p" },
	{ PATTERNS("redis-*", "valkey-*", "keydb-*"), .letters = "a" },
	{ PATTERNS("curl"), "uUbE", .options = PATTERNS("user", "proxy-user", "cert") },
	{ PATTERNS("etcdctl", "smbclient", "rpcclient"), "U", .options = PATTERNS("user") },
	{ PATTERNS("http", "https"), .letters = "a" },
	{ PATTERNS("ab"), .letters = "APC" },
	{ PATTERNS("ldap*"), .letters = "w" },
	{ PATTERNS("zip", "unzip", "sqlcmd", "bcp", "ipmitool", "mosquitto-*"), .letters = "P" },
	{ PATTERNS("ssh-keygen"), .letters = "NP" },
	{ PATTERNS("openssl"), "kK", .options = PATTERNS("hmac") },
	{ PATTERNS("htpasswd", "add-user", "change-password"), "", .hides_all = true },
};

/* clang-format on */

struct word {
	const char *start, *end;
};

typedef VEC(struct word) word_list;

struct line {
	const char *text;
	bool *hidden; /* by byte */
};

struct name {
	char text[NAME_BYTES];
};

static bool is_in(char c, const char *set)
{
	return c && strchr(set, c);
}

static bool is_of_name(char c)
{
	return isalnum((unsigned char)c) || is_in(c, "_-.");
}

static size_t length_of(struct word word)
{
	return word.end > word.start ? (size_t)(word.end - word.start) : 0;
}

static void hide(const struct line *line, const char *start, const char *end)
{
	if (end > start)
		memset(line->hidden + (start - line->text), true, (size_t)(end - start));
}

/* In the spelling of the tables. Of a long one, only the end. */
static struct name name_of(struct word word)
{
	struct name name = { "" };

	while (word.start < word.end && (*word.start == '-' || length_of(word) >= NAME_BYTES))
		word.start++;
	for (size_t i = 0; i < length_of(word); i++)
		name.text[i] =
			(char)(is_in(word.start[i], "_.") ? '-'
							  : tolower((unsigned char)word.start[i]));
	return name;
}

static bool is_secret_name(struct word word)
{
	struct name name = name_of(word);

	return text_matches(name.text, secret_names) && !text_matches(name.text, harmless_names);
}

static struct word unquoted(struct word word)
{
	while (word.start < word.end && is_in(*word.start, QUOTES "\\"))
		word.start++;
	while (word.start < word.end && is_in(word.end[-1], QUOTES "\\"))
		word.end--;
	return word;
}

/* NAME=value, Header: value and "name": "value". Where the value ends is anyone's guess. */
static void hide_assigned(const struct line *line, struct word word)
{
	for (const char *at = word.start; at < word.end; at++) {
		struct word name = { at, at };

		while (name.end < word.end && is_of_name(*name.end))
			name.end++;
		if (name.end == at)
			continue;
		for (at = name.end; at < word.end && is_in(*at, QUOTES BLANKS "\\]");)
			at++;
		if (at < word.end && is_in(*at, "=:") && is_secret_name(name)) {
			hide(line, at + 1, word.end);
			return;
		}
		at--;
	}
}

/* A password can hold any character, so it reaches to the last "@". */
static void hide_userinfo(const struct line *line, struct word word)
{
	const char *last_at = memrchr(word.start, '@', length_of(word));
	const char *start = word.start;

	while (last_at && (start = memchr(start, ':', (size_t)(last_at - start)))) {
		bool has_scheme = after_prefix(start, "://");

		start += has_scheme ? strlen("://") : 1;
		if (!has_scheme || is_in(start[strcspn(start, ":@/")], ":@")) {
			hide(line, start, last_at);
			return;
		}
	}
}

/* From lower case to upper, and to or from a digit: names have few such turns. */
static bool looks_random(struct word word)
{
	size_t turns = 0, digits = 0, hex = 0, plain = 0, length = length_of(word);

	if (length >= LEAST_KNOWN_TOKEN && starts_with_any(word.start, token_prefixes))
		return true;
	if (length < LEAST_RANDOM)
		return false;
	for (const char *at = word.start; at < word.end; at++) {
		unsigned char c = *at, before = at > word.start ? at[-1] : '-';

		digits += !!isdigit(c);
		hex += isxdigit(c) || c == '-';
		plain += !!isalnum(c);
		if (isalnum(c) && isalnum(before))
			turns += !isdigit(c) != !isdigit(before) || (islower(before) && isupper(c));
	}
	return 4 * turns >= length || (hex == length && digits) ||
	       (plain == length && length >= 32 && (digits >= 2 || 6 * turns >= length));
}

/* Runs of letters, digits and the characters in `also`. */
static void hide_random(const struct line *line, struct word word, const char *also)
{
	for (const char *at = word.start; at < word.end; at++) {
		struct word run = { at, at };

		while (run.end < word.end &&
		       (isalnum((unsigned char)*run.end) || is_in(*run.end, also)))
			run.end++;
		if (looks_random(run)) {
			/* The parts of a JSON Web Token, and its like. */
			while (run.end < word.end && is_of_name(*run.end))
				run.end++;
			hide(line, run.start, run.end);
		}
		at = run.end;
	}
}

static void hide_within(const struct line *line, struct word word)
{
	const char *pem = memmem(word.start, length_of(word), "-----BEGIN", strlen("-----BEGIN"));

	if (pem)
		hide(line, pem, word.end);
	hide_assigned(line, word);
	hide_userinfo(line, word);
	hide_random(line, word, "");
	hide_random(line, word, "+_-");
	hide_random(line, word, "+/");
}

static struct name program_of(struct word word)
{
	const char *slash = memrchr(word.start, '/', length_of(word));

	return name_of((struct word){ slash ? slash + 1 : word.start, word.end });
}

/* Returns whether the next word is the secret. */
static bool apply_rule(const struct line *line, const struct program_rule *rule, struct word word)
{
	const char *equals = memchr(word.start, '=', length_of(word));

	if (rule->hides_all)
		return true;
	if (word.start == word.end || *word.start != '-')
		return false;
	if (text_matches(name_of((struct word){ word.start, equals ?: word.end }).text,
			 rule->options)) {
		if (equals)
			hide(line, equals + 1, word.end);
		return !equals;
	}
	/* Options without a value can come first, as in -sSu. */
	for (const char *at = word.start + 1; at < word.end && isalpha((unsigned char)*at); at++) {
		if (is_in(*at, rule->letters)) {
			hide(line, at + 1, word.end);
			return at + 1 == word.end && !rule->only_attached;
		}
	}
	return false;
}

/* As in --token X, or config set password X. A file's name introduces nothing. */
static bool introduces_secret(struct word word)
{
	/* A header's name, or a key of JSON or YAML. */
	if (word.start < word.end && word.end[-1] == ':') {
		const char *first = word.start;

		word = unquoted((struct word){ first, word.end - 1 });
		for (word.start = word.end; word.start > first && is_of_name(word.start[-1]);)
			word.start--;
	}
	if (word.start == word.end || find_among(c, word.start, length_of(word), !is_of_name(*c)))
		return false;
	if (*word.start != '-' && length_of(word) > 3 && memchr(word.end - 4, '.', 3))
		return false;
	return is_secret_name(word) || text_matches(name_of(word).text, introductions);
}

/* As a shell would, but the quotes stay in the words. */
static word_list split_script(struct word script)
{
	word_list words = { 0 };

	for (const char *at = script.start; at < script.end; at++) {
		const char *start = at;

		for (char quote = 0; at < script.end && (quote || !is_in(*at, SEPARATORS)); at++) {
			/* A line that is continued between two words, as in a makefile's recipes.
			 */
			if (!quote && at + 1 < script.end && after_prefix(at, "\\\n") &&
			    (at == start || is_in(at[2], BLANKS)))
				break;
			if (*at == '\\' && quote != '\'' && at + 1 < script.end)
				at++;
			else if (quote ? *at == quote : is_in(*at, QUOTES))
				quote = (char)(quote ? 0 : *at);
		}
		if (at > start)
			*vec_push(&words) = (struct word){ start, at };
	}
	return words;
}

/* None for a plain word. Those of --run="a b", and of a quote that never ends, follow the quote. */
static word_list words_within(struct word word)
{
	word_list words = split_script(word);

	if (words.len != 1 || length_of(*words.items) < length_of(word))
		return words;
	vec_free(&words);

	const char *quote = find_among(c, word.start, length_of(word), is_in(*c, QUOTES));

	if (quote && find_among(c, quote, (size_t)(word.end - quote), is_in(*c, BLANKS)))
		return split_script(
			(struct word){ quote + 1, word.end - (word.end[-1] == *quote) });
	return words;
}

/* What the words so far say of those to come. */
struct context {
	bool rules[ARRAY_LEN(program_rules)];
	bool saw_shell, script_is_next, secret_is_next;
};

static void take_word(const struct line *line, struct word word, struct context *context)
{
	struct name program = program_of(word);
	bool is_option = word.start < word.end && *word.start == '-';

	/* IDENTIFIED BY 'x', IDENTIFIED WITH plugin BY 'x', and password = x. */
	if (context->secret_is_next &&
	    text_matches(program.text, PATTERNS("by", "with", "=", ":", "=>", ":=")))
		return;
	context->secret_is_next = introduces_secret(word);
	for (size_t i = 0; i < ARRAY_LEN(program_rules); i++) {
		if (context->rules[i])
			context->secret_is_next |= apply_rule(line, &program_rules[i], word);
		context->rules[i] |=
			!is_option && text_matches(program.text, program_rules[i].programs);
	}
	context->script_is_next = context->saw_shell && is_option && word.end[-1] == 'c';
	context->saw_shell |= text_matches(program.text, shells);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_DEPTH deep */
static void scan(const struct line *line, const word_list *words, int depth)
{
	struct context context = { 0 };

	vec_for_each(word, words) {
		struct word inner = *word;

		if (depth && is_in(*inner.start, QUOTES) && length_of(inner) > 1 &&
		    inner.end[-1] == *inner.start)
			inner = (struct word){ inner.start + 1, inner.end - 1 };

		AUTO_VEC word_list parts = words_within(inner);
		bool is_script = parts.len;

		if (context.secret_is_next || (is_script && depth == MOST_DEPTH))
			hide(line, inner.start, inner.end);
		if (!is_script || !context.script_is_next)
			hide_within(line, inner);
		if (is_script && depth < MOST_DEPTH)
			scan(line, &parts, depth + 1);
		take_word(line, unquoted(inner), &context);
	}
}

static void print_word(FILE *out, const struct line *line, struct word word)
{
	const bool *hidden = line->hidden + (word.start - line->text);
	bool quoted = word.start == word.end;

	for (size_t i = 0; i < length_of(word); i++)
		quoted |= !hidden[i] && is_in(word.start[i], BLANKS);
	fputs(quoted ? "'" : "", out);
	for (size_t i = 0; i < length_of(word); i++) {
		if (!hidden[i])
			fputc(is_in(word.start[i], BLANKS) ? ' ' : word.start[i], out);
		else if (!i || !hidden[i - 1])
			fputs(HIDDEN, out);
	}
	fputs(quoted ? "'" : "", out);
}

char *without_secrets(const char *arguments, size_t size, bool is_cut)
{
	while (is_cut && size && arguments[size - 1] && !is_in(arguments[size - 1], BLANKS))
		size--;

	AUTO_FREE char *text = xcalloc(size + 1, 1);
	AUTO_FREE bool *hidden = xcalloc(size + 1, sizeof(*hidden));
	AUTO_VEC word_list words = { 0 };
	const struct line line = { memcpy(text, arguments, size), hidden };
	char *result = NULL;
	size_t result_size;
	FILE *out = must(open_memstream(&result, &result_size));

	for (const char *at = text; at < text + size; at += strlen(at) + 1)
		*vec_push(&words) = (struct word){ at, at + strlen(at) };
	scan(&line, &words, 0);
	vec_for_each(word, &words) {
		fputs(word == words.items ? "" : " ", out);
		print_word(out, &line, *word);
	}
	if (is_cut)
		fputs(words.len ? " ..." : "...", out);
	fclose(out);
	return must(result);
}
