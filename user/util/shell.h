/* Words for a command that the user is to paste. */
#pragma once

/* A new string: escaped for a terminal, quoted if a shell needs that, and never like an option. */
char *shell_path(const char *path) __attribute__((returns_nonnull));
