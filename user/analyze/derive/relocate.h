/* Moves a profile's places from generated code to the file that it was generated from. */
#pragma once

#include "profile/profile.h"

struct relocation {
	const char *original;
	/* The line of the original, or 0 to leave that place as it is. */
	int64_t (*line_of)(void *context, const char *file, int64_t line);
	void *context;
};

/* Every file and line, those in sentences too. Returns how many moved. */
size_t relocate_places(struct profile *profile, const struct relocation *relocation);
