/* A source file, as lines. Paths in a profile may name anything. */
#pragma once

#include <stdint.h>

#include "util/vec.h"

#define MAX_SOURCE_MB 32
#define MAX_SOURCE_LINES 2000000

/* All zeroes is a file without lines. */
struct source_text {
	char *path; /* where it was found */
	double modified_unix_s;
	char *bytes;
	VEC(const char *) lines;
};

/* Lines end in LF, CRLF or CR. A byte-order mark, of UTF-8 or UTF-16, is not part of the first. */
struct source_text source_text_parse(const char *bytes, size_t size);
/* The first is 1. NULL if there is no such line. */
const char *source_text_line(const struct source_text *text, int64_t line);
void source_text_free(struct source_text *text);

/* Reads files, until a bounded number of tries and bytes is spent. */
struct source_reader {
	const char *folder; /* of a tree that has moved, or NULL */
	size_t tries, bytes;
};

/* A path that the user gave. Returns 0 or -errno, like the next. */
int source_read(struct source_reader *reader, const char *path, struct source_text *text);
/*
 * A path from a profile. With a folder, it is the longest end of the path that is in it, and
 * nothing outside it is read.
 */
int source_find(struct source_reader *reader, const char *path, struct source_text *text);
