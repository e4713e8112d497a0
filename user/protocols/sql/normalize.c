#include "protocols/sql/normalize.h"

#define LONGEST_KEPT_LIST 8 /* tokens, in a statement that does not fit */
#define GENERATED_DIGITS 4  /* as in orders_2024, but not in t1 or sha256 */

static const char verbs[] =
	"SELECT INSERT UPDATE DELETE BEGIN COMMIT ROLLBACK WITH SET SHOW START END ABORT ALTER "
	"ANALYZE "
	"ANALYSE CALL CHANGE CHECK CHECKPOINT CHECKSUM CLOSE CLUSTER COMMENT COPY CREATE "
	"DEALLOCATE "
	"DECLARE DESC DESCRIBE DISCARD DO DROP EXECUTE EXPLAIN FETCH FLUSH GRANT HANDLER IMPORT "
	"INSTALL KILL LISTEN LOAD LOCK MERGE MOVE NOTIFY OPTIMIZE PREPARE PURGE REASSIGN REFRESH "
	"REINDEX RELEASE RENAME REPAIR REPLACE RESET REVOKE SAVEPOINT STOP TABLE TRUNCATE "
	"UNINSTALL "
	"UNLISTEN UNLOCK USE VACUUM VALUES XA";

/* The savepoints, cursors, statements and channels that these name are numbered by drivers. */
static const char naming_verbs[] = "SAVEPOINT RELEASE ROLLBACK DECLARE FETCH MOVE CLOSE PREPARE "
				   "EXECUTE DEALLOCATE LISTEN UNLISTEN NOTIFY";

static const char before_operands[] = "SELECT WHERE AND OR NOT BETWEEN CASE WHEN THEN ELSE LIMIT "
				      "OFFSET BY ON HAVING INTERVAL DEFAULT RETURN TO";

struct writer {
	struct sql_lexer lexer;
	struct name *name;
	struct sql_token previous;
	bool shorten;
	bool in_generated_names;
	int depth;
	int row_depth; /* outside the first row of VALUES, or -1 */
	bool sets;     /* the statement is a SET */
};

static bool is_symbol(struct sql_token token, int symbol)
{
	return token.kind == SQL_SYMBOL && token.text.bytes[0] == symbol;
}

static bool is_keyword(struct sql_token token, const char *words)
{
	return token.kind == SQL_WORD && piece_among(token.text, words);
}

static int nesting(struct sql_token token)
{
	return (is_symbol(token, '(') || is_symbol(token, '[')) -
	       (is_symbol(token, ')') || is_symbol(token, ']'));
}

static struct sql_token look_ahead(struct sql_lexer lexer)
{
	return sql_next(&lexer);
}

/* From just inside a bracket. */
static void skip_group(struct sql_lexer *lexer)
{
	struct sql_token token;

	for (int depth = 1; depth && (token = sql_next(lexer)).kind != SQL_END;)
		depth += nesting(token);
}

static void skip_further_rows(struct sql_lexer *lexer)
{
	struct sql_lexer ahead = *lexer;

	while (is_symbol(sql_next(&ahead), ',')) {
		struct sql_token next = sql_next(&ahead);

		if (next.kind != SQL_END && !is_symbol(next, '('))
			return;
		skip_group(&ahead);
		*lexer = ahead;
	}
}

/* Goes up to the keyword that ends a long list, if there is one. */
static bool skip_long_list(struct sql_lexer *lexer, const char *ends)
{
	struct sql_lexer ahead = *lexer;

	for (int depth = 0, tokens = 0; depth >= 0; tokens++) {
		struct sql_lexer before = ahead;
		struct sql_token token = sql_next(&ahead);

		if (token.kind == SQL_END || is_symbol(token, ';'))
			break;
		if (!depth && is_keyword(token, ends)) {
			if (tokens > LONGEST_KEPT_LIST)
				*lexer = before;
			return tokens > LONGEST_KEPT_LIST;
		}
		depth += nesting(token);
	}
	return false;
}

static bool is_in_plain_name(int c)
{
	return is_in_sql_word(c) && c < 0x80;
}

static size_t count_digits(struct piece text)
{
	size_t digits = 0;

	for (size_t i = 0; i < text.length; i++)
		digits += is_digit(text.bytes[i]);
	return digits;
}

/* "s1402_x7" becomes "s?_x?", and "sp_3fa9c0" becomes "sp_?". */
static void write_identifier(struct writer *writer, struct piece text)
{
	if (!piece_all(text, is_in_plain_name)) {
		name_add(writer->name, "?");
		return;
	}
	if (!writer->in_generated_names && count_digits(text) < GENERATED_DIGITS) {
		name_add_piece(writer->name, text);
		return;
	}
	while (!text.ran_out) {
		struct piece part = take_until(&text, '_'), rest = part;
		struct piece letters = take_while(&rest, is_letter);
		bool is_hash = letters.length > 1 && piece_all(part, is_hex);

		if (!count_digits(part)) {
			name_add_piece(writer->name, part);
		} else {
			if (piece_all(rest, is_digit) && !is_hash)
				name_add_piece(writer->name, letters);
			name_add(writer->name, "?");
		}
		name_add(writer->name, text.ran_out ? "" : "_");
	}
}

static void write_quoted_name(struct writer *writer, struct piece text)
{
	struct piece quote = take(&text, 1);

	text.length--;
	name_add_piece(writer->name, quote);
	/* A password in the wrong quotes is still one. */
	if (is_keyword(writer->previous, "PASSWORD"))
		name_add(writer->name, "?");
	else
		write_identifier(writer, text);
	name_add_piece(writer->name, quote);
}

static void write_word(struct writer *writer, struct sql_token token)
{
	write_identifier(writer, token.text);
	if (is_keyword(token, "AS FOR"))
		writer->in_generated_names = false;
	else if (is_keyword(token, "OF") && is_keyword(writer->previous, "CURRENT"))
		writer->in_generated_names = true;
	else if (writer->shorten &&
		 ((is_keyword(token, "SELECT") && skip_long_list(&writer->lexer, "FROM")) ||
		  (is_keyword(token, "SET") && skip_long_list(&writer->lexer, "FROM WHERE"))))
		name_add(writer->name, " " ELLIPSIS);
}

static bool opens_list(const struct writer *writer, struct sql_token token)
{
	if (is_symbol(token, '['))
		return is_keyword(writer->previous, "ARRAY");
	return is_symbol(token, '(') && is_keyword(writer->previous, "IN") &&
	       !is_keyword(look_ahead(writer->lexer), "SELECT WITH VALUES TABLE");
}

static void write_symbol(struct writer *writer, struct sql_token *token)
{
	name_add_piece(writer->name, token->text);
	if (opens_list(writer, *token)) {
		name_add(writer->name, is_symbol(*token, '[') ? "?]" : "?)");
		skip_group(&writer->lexer);
		token->kind = SQL_VALUE;
		return;
	}
	if (is_symbol(*token, '(') && is_keyword(writer->previous, "VALUES VALUE"))
		writer->row_depth = writer->row_depth < 0 ? writer->depth : writer->row_depth;
	writer->depth += nesting(*token);
	if (is_symbol(*token, ')') && writer->depth == writer->row_depth) {
		skip_further_rows(&writer->lexer);
		writer->row_depth = -1;
	}
}

static bool is_sign(const struct writer *writer, struct sql_token token)
{
	struct sql_token previous = writer->previous;

	return (is_symbol(token, '-') || is_symbol(token, '+')) &&
	       look_ahead(writer->lexer).kind == SQL_NUMBER &&
	       ((previous.kind == SQL_SYMBOL && nesting(previous) >= 0) ||
		is_keyword(previous, before_operands));
}

static void write_token(struct writer *writer, struct sql_token token)
{
	if (token.after_space && writer->name->length)
		name_add(writer->name, " ");
	if (is_sign(writer, token))
		token = sql_next(&writer->lexer);
	if (is_keyword(token, "TRUE FALSE NULL") && !is_keyword(writer->previous, "IS NOT"))
		token.kind = SQL_VALUE;
	if (writer->previous.kind == SQL_END || is_symbol(writer->previous, ';')) {
		writer->in_generated_names = is_keyword(token, naming_verbs);
		writer->sets = is_keyword(token, "SET");
	}
	/* A setting's value needs no quotes. */
	if (writer->sets && token.kind != SQL_SYMBOL &&
	    (is_symbol(writer->previous, '=') || is_keyword(writer->previous, "TO")))
		token.kind = SQL_VALUE;

	if (token.kind == SQL_WORD)
		write_word(writer, token);
	else if (token.kind == SQL_QUOTED_NAME)
		write_quoted_name(writer, token.text);
	else if (token.kind == SQL_SYMBOL)
		write_symbol(writer, &token);
	else
		name_add(writer->name, "?");
	writer->previous = token;
}

static void write_statement(struct name *name, struct sql_lexer lexer, bool shorten)
{
	struct writer writer = {
		.lexer = lexer, .name = name, .shorten = shorten, .row_depth = -1
	};
	struct sql_token token;

	name_clear(name);
	while (!name->full && (token = sql_next(&writer.lexer)).kind != SQL_END) {
		if (is_symbol(token, ';')) {
			struct sql_token next = look_ahead(writer.lexer);

			if (!name->length || next.kind == SQL_END || is_symbol(next, ';'))
				continue;
		}
		write_token(&writer, token);
	}
	if (lexer.rest.cut || writer.lexer.gave_up)
		name_add(name, " " ELLIPSIS);
}

struct decoded_request sql_request(struct name *name, struct piece text, enum dialect dialect)
{
	struct sql_lexer lexer = sql_lexer_start(text, dialect), ahead = lexer;
	struct sql_token verb;

	do
		verb = sql_next(&ahead);
	while (is_symbol(verb, '(') || is_symbol(verb, ';'));
	if (verb.kind == SQL_END && text.cut)
		return (struct decoded_request){ .unnamed = UNNAMED_CUT };
	if (verb.kind == SQL_END && !ahead.gave_up)
		return (struct decoded_request){ .name = "(empty statement)" };
	if (!is_keyword(verb, verbs))
		return (struct decoded_request){ .name = "(unknown statement)" };
	write_statement(name, lexer, false);
	if (name->full)
		write_statement(name, lexer, true);
	return (struct decoded_request){ .name = name->text };
}
