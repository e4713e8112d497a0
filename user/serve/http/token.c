#include "serve/http/token.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "util/alloc.h"
#include "util/input.h"
#include "util/saved_text.h"

#define SCHEME "Bearer "
#define BLANKS " \t\n"
#define MAX_TOKEN_BYTES 8192
#define MAKE_ONE "Make one with `openssl rand -hex 32 > FILE`."

/* A new string without the blanks around it, or NULL if the data is not text. */
static char *trimmed(const char *data, size_t size)
{
	AUTO_FREE char *text = saved_text(data, size);

	if (!text)
		return NULL;
	for (size_t end = strlen(text); end && strchr(BLANKS, text[end - 1]); end--)
		text[end - 1] = '\0';
	return xstrdup(text + strspn(text, BLANKS));
}

static const char *fault_of(const char *text)
{
	if (!text)
		return "is not text. " MAKE_ONE;
	if (!*text)
		return "is empty. " MAKE_ONE;
	if (strchr(text, '\n'))
		return "has more than one line. Keep only the token, on one line.";
	if (strncasecmp(text, SCHEME, strlen(SCHEME)) == 0)
		return "starts with the word Bearer. Keep only the token that follows it.";
	if (strpbrk(text, BLANKS))
		return "has more than one word. Keep only the token.";
	if (strlen(text) > MAX_TOKEN_BYTES)
		return "has a token of over 8 KB. " MAKE_ONE;
	for (const unsigned char *byte = (const unsigned char *)text; *byte; byte++)
		if (*byte < '!' || *byte > '~')
			return "has a character that is not printable ASCII. " MAKE_ONE;
	return NULL;
}

static int read_token(struct token *token, struct error *err)
{
	struct error why;
	size_t size;
	AUTO_FREE char *data = input_read(token->path, 1, &size, &why);

	if (!data)
		return fail(err, ERROR_USAGE, "--token-file: %s", why.text);

	AUTO_FREE char *text = trimmed(data, size);
	const char *fault = fault_of(text);

	if (fault)
		return fail(err, ERROR_USAGE, "--token-file: %s %s", input_name(token->path),
			    fault);
	token->text = xstrdup(text);
	return 0;
}

static bool is_stream(const char *path)
{
	struct stat file;

	return strcmp(path, "-") == 0 ||
	       (stat(path, &file) == 0 && !S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode));
}

int token_open(struct token *token, const char *path, struct error *err)
{
	*token = (struct token){ .path = path, .follows = !is_stream(path) };
	return read_token(token, err);
}

int token_refresh(struct token *token, struct error *err)
{
	if (!token->follows)
		return 0;
	token_close(token);
	if (is_stream(token->path)) /* opening it could wait for ever */
		return fail(err, ERROR_USAGE,
			    "--token-file: %s is no longer a regular file. Put one there.",
			    token->path);
	return read_token(token, err);
}

/* It takes a step for each byte of `offered`, whatever the secret holds. */
static bool is_same(const char *secret, const char *offered)
{
	size_t secret_size = strlen(secret), offered_size = strlen(offered);
	volatile size_t difference = secret_size ^ offered_size;

	for (size_t i = 0; i < offered_size; i++)
		difference |= (unsigned char)(secret[i % secret_size] ^ offered[i]);
	return difference == 0;
}

bool token_accepts(const struct token *token, const char *authorization)
{
	if (!token->text || !authorization ||
	    strncasecmp(authorization, SCHEME, strlen(SCHEME)) != 0)
		return false;

	/* A scraper that is given the same file sends its byte-order mark too. */
	const char *credentials = authorization + strlen(SCHEME);
	AUTO_FREE char *offered = trimmed(credentials, strlen(credentials));

	return offered && is_same(token->text, offered);
}

void token_close(struct token *token)
{
	free(token->text);
	token->text = NULL;
}
