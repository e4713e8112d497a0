#include "protocols/sql/lexer.h"

#define LONGEST_TAG 64

static void take_all(struct sql_lexer *lexer, bool *reason)
{
	take(&lexer->rest, lexer->rest.length);
	*reason = true;
}

static void take_block_comment(struct sql_lexer *lexer)
{
	struct piece *rest = &lexer->rest;

	for (size_t depth = 1; depth;) {
		if (!rest->length) {
			lexer->unclosed = true;
			return;
		}
		if (take_prefix(rest, "*/"))
			depth--;
		else if (lexer->dialect == DIALECT_POSTGRESQL && take_prefix(rest, "/*"))
			depth++;
		else
			take(rest, 1);
	}
}

static bool is_in_line(int c)
{
	return c != '\n' && c != '\r';
}

static bool take_comment(struct sql_lexer *lexer)
{
	struct piece *rest = &lexer->rest;
	int first = peek(*rest, 0), second = peek(*rest, 1), third = peek(*rest, 2);
	bool dashes = first == '-' && second == '-';

	if (first == '/' && second == '*') {
		take(rest, 2);
		take_block_comment(lexer);
	} else if (lexer->dialect == DIALECT_POSTGRESQL) {
		return dashes && take_while(rest, is_in_line).length;
	} else if (first == '#' || (dashes && third <= ' ')) {
		take_until(rest, '\n');
	} else if (dashes && !is_digit(third)) {
		/* To MySQL these are two signs, but their writer may have meant a comment. */
		take_all(lexer, &lexer->gave_up);
	} else {
		return false;
	}
	return true;
}

static void take_quoted(struct sql_lexer *lexer, enum backslashes backslashes)
{
	struct piece *rest = &lexer->rest;
	int quote = take_byte(rest);

	for (size_t at = 0; at < rest->length; at++) {
		int c = rest->bytes[at];

		if (c == '\\' && backslashes != BACKSLASHES_PLAIN) {
			if (peek(*rest, ++at) == quote && backslashes == BACKSLASHES_UNKNOWN) {
				take_all(lexer, &lexer->gave_up);
				return;
			}
		} else if (c == quote && peek(*rest, ++at) != quote) {
			take(rest, at);
			return;
		}
	}
	take_all(lexer, &lexer->unclosed);
}

/* In PostgreSQL, a string that follows E'' on another line is a part of it, escapes and all. */
static void take_escape_string(struct sql_lexer *lexer)
{
	for (;;) {
		take_quoted(lexer, BACKSLASHES_ESCAPE);

		struct sql_lexer ahead = *lexer;

		while (take_while(&ahead.rest, is_space).length || take_comment(&ahead))
			continue;
		if (peek(ahead.rest, 0) != '\'')
			return;
		*lexer = ahead;
	}
}

static bool is_in_tag(int c)
{
	return c != '$' && is_in_sql_word(c);
}

/* $1, or $tag$...$tag$ */
static void take_dollar(struct sql_lexer *lexer)
{
	struct piece *rest = &lexer->rest;
	const uint8_t *tag = take(rest, 1).bytes, *end;

	if (take_while(rest, is_digit).length)
		return;
	take_while(rest, is_in_tag);
	if (!take_prefix(rest, "$"))
		return;

	size_t length = rest->bytes - tag;

	end = length <= LONGEST_TAG ? memmem(rest->bytes, rest->length, tag, length) : NULL;
	if (end)
		take(rest, end + length - rest->bytes);
	else
		take_all(lexer, &lexer->unclosed);
}

static bool is_in_number(int c)
{
	return is_in_tag(c) || c == '.';
}

static void take_number(struct piece *rest)
{
	take_while(rest, is_in_number);
	if (to_upper(rest->bytes[-1]) == 'E' && (peek(*rest, 0) == '-' || peek(*rest, 0) == '+') &&
	    is_digit(peek(*rest, 1))) {
		take(rest, 1);
		take_while(rest, is_digit);
	}
}

/* A word, or the string that it is a prefix of. */
static enum sql_token_kind take_sql_word(struct sql_lexer *lexer)
{
	struct piece *rest = &lexer->rest;
	struct piece word = take_while(rest, is_in_sql_word);

	if (peek(*rest, 0) == '&' && peek(*rest, 1) == '\'' && piece_among(word, "U"))
		take(rest, 1);
	if (peek(*rest, 0) != '\'' || !(piece_among(word, "E B X N U") || word.bytes[0] == '_'))
		return SQL_WORD;
	if (lexer->dialect == DIALECT_POSTGRESQL && piece_among(word, "E"))
		take_escape_string(lexer);
	else
		take_quoted(lexer, lexer->backslashes);
	return SQL_VALUE;
}

static enum sql_token_kind take_token(struct sql_lexer *lexer)
{
	struct piece *rest = &lexer->rest;
	int first = peek(*rest, 0);

	if (first == -1)
		return SQL_END;
	if (first == (lexer->dialect == DIALECT_MYSQL ? '`' : '"')) {
		take_quoted(lexer, BACKSLASHES_PLAIN);
		return lexer->unclosed ? SQL_VALUE : SQL_QUOTED_NAME;
	}
	if (is_digit(first) || (first == '.' && is_digit(peek(*rest, 1)))) {
		take_number(rest);
		return SQL_NUMBER;
	}
	if (first == '\'' || first == '"')
		take_quoted(lexer, lexer->backslashes);
	else if (first == '$' && lexer->dialect != DIALECT_MYSQL)
		take_dollar(lexer);
	else if (is_in_sql_word(first))
		return take_sql_word(lexer);
	else if (take_byte(rest) != '?' && is_printable(first))
		return SQL_SYMBOL;
	return SQL_VALUE;
}

struct sql_token sql_next(struct sql_lexer *lexer)
{
	struct sql_token token = { 0 };

	while (take_while(&lexer->rest, is_space).length || take_comment(lexer))
		token.after_space = true;
	token.text.bytes = lexer->rest.bytes;
	token.kind = take_token(lexer);
	token.text.length = lexer->rest.bytes - token.text.bytes;
	/* Half a word or a symbol could have become anything. */
	if (lexer->rest.cut && !lexer->rest.length &&
	    (token.kind == SQL_WORD || token.kind == SQL_SYMBOL))
		token.kind = SQL_END;
	return token;
}

static bool closes_all(struct sql_lexer lexer, enum backslashes backslashes)
{
	lexer.backslashes = backslashes;
	while (sql_next(&lexer).kind != SQL_END)
		continue;
	return !lexer.unclosed;
}

/* If only one reading of backslashes closes every quote, a valid statement must mean that one. */
struct sql_lexer sql_lexer_start(struct piece text, enum dialect dialect)
{
	struct sql_lexer lexer = { .rest = text, .dialect = dialect };

	if (text.cut || !memchr(text.bytes, '\\', text.length))
		return lexer;

	bool escape = closes_all(lexer, BACKSLASHES_ESCAPE);

	if (escape != closes_all(lexer, BACKSLASHES_PLAIN))
		lexer.backslashes = escape ? BACKSLASHES_ESCAPE : BACKSLASHES_PLAIN;
	return lexer;
}
