/* The bearer token of --token-file. No message quotes it. */
#pragma once

#include <stdbool.h>

#include "util/error.h"

struct token {
	const char *path;
	bool follows; /* a pipe can be read only once */
	char *text;   /* NULL while the file has none, and then nothing is accepted */
};

int token_open(struct token *token, const char *path, struct error *err);
/* Reads the file again, which may have been replaced. */
int token_refresh(struct token *token, struct error *err);
/* `authorization` is the header's value, or NULL. The time taken says nothing of the token. */
bool token_accepts(const struct token *token, const char *authorization);
void token_close(struct token *token);
