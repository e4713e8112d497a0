/* Divides SQL into tokens, and drops its comments. Whatever is not closed runs to the end. */
#pragma once

#include "protocols/piece.h"

enum dialect {
	DIALECT_POSTGRESQL,
	DIALECT_MYSQL
};

/* What a backslash does in a plain string is a setting of the session, which is not seen. */
enum backslashes {
	BACKSLASHES_UNKNOWN,
	BACKSLASHES_ESCAPE,
	BACKSLASHES_PLAIN
};

enum sql_token_kind {
	SQL_END,
	SQL_WORD,
	SQL_QUOTED_NAME, /* with its quotes */
	SQL_NUMBER,
	SQL_VALUE,  /* any other literal, or a parameter */
	SQL_SYMBOL, /* one byte */
};

struct sql_token {
	enum sql_token_kind kind;
	bool after_space;
	struct piece text;
};

/* A copy of it can look ahead. */
struct sql_lexer {
	struct piece rest;
	enum dialect dialect;
	enum backslashes backslashes;
	bool unclosed; /* it ended inside quotes or a comment */
	bool gave_up;  /* it ended early, where the text could be read in two ways */
};

struct sql_lexer sql_lexer_start(struct piece text, enum dialect dialect);
struct sql_token sql_next(struct sql_lexer *lexer);

static inline bool is_in_sql_word(int c)
{
	return is_letter(c) || is_digit(c) || c == '_' || c == '$' || c >= 0x80;
}
