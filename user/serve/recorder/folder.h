/* The flight recorder's files: their names, and the cap on their total size. */
#pragma once

#include <stdint.h>

#include "util/error.h"

/* Creates it if need be, and finds out whether it can be written. */
int folder_prepare(const char *folder, struct error *err);
/* A path for a new recording, for the caller to free. `service` may be any text. */
char *folder_new_path(const char *folder, const char *service) __attribute__((returns_nonnull));
/*
 * Removes the oldest recordings until the rest fit; other files neither count nor go. `newest` is
 * a path to spare, or NULL. If that alone is too large, it alone is removed, which is a failure.
 */
int folder_trim(const char *folder, int64_t max_bytes, const char *newest, struct error *err);
