/* Command lines, without what looks like a secret. When in doubt, it hides. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define HIDDEN "***"

/*
 * A new string, with the arguments quoted as for a shell and HIDDEN for each secret. A NUL ends
 * each argument. If they are cut, the unfinished word is left out: half a secret looks harmless.
 */
char *without_secrets(const char *arguments, size_t size, bool is_cut);
