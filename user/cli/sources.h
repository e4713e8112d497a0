/* What the commands that read a saved profile do with the program's source. */
#pragma once

#include "profile/results/diagnosis.h"
#include "util/error.h"

struct source_options {
	const char *folder, *marker, *original; /* NULL if not given */
};

int sources_check(const struct source_options *options, struct error *err);
/* With a marker, moves the profile's lines from generated files to the original. */
int sources_map(struct profile *profile, const struct source_options *options, struct error *err);
/* Adds a quote for each finding. Their texts belong to the profile. */
void sources_quote(struct profile *profile, const struct source_options *options,
		   struct diagnosis *diagnosis);
