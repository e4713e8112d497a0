/* Long command lines, cut so that what tells one from its fellows stays. Each gives a new string.
 */
#pragma once

#include <stddef.h>

/* As much as fits: its start, and the file that it works on. It is escaped only if it is cut. */
char *command_shorten(const char *command, size_t columns);
/* For a table or a sentence: escaped, and without its options if they do not all fit. */
char *command_label(const char *command, size_t columns);
