/* Reads a saved profile, which may come from anywhere. */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

/*
 * Fills an all-zero `profile` from a plain or gzipped file; "-" is stdin. Absent numbers are
 * unknown, and no text is NULL. After a failure the profile is all zeroes again.
 */
int profile_load(const char *path, struct profile *profile, struct error *err);
/* The same for JSON in memory. `name` stands for it in errors. */
int profile_parse(const char *name, const char *json, size_t size, struct profile *profile,
		  struct error *err);
