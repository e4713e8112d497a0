/* A failure on its way up to cli/, which alone prints it and exits. */
#pragma once

/* The values are perfbpf's exit statuses. */
enum error_kind {
	ERROR_USAGE = 2, /* wrong usage, or input that cannot be read */
	ERROR_CANNOT_PROFILE = 3,
	ERROR_COMMAND_NOT_RUNNABLE = 126, /* these two as in a shell */
	ERROR_COMMAND_NOT_FOUND = 127,
};

struct error {
	enum error_kind kind;
	char text[1024]; /* one line: what failed, why, and what to do */
};

/*
 * Fills `err` and returns -1, so that a caller can `return fail(...)`. If descriptors ran out, the
 * text ends with the limit and its fix.
 */
int fail(struct error *err, enum error_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
