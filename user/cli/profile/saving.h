/* -o: where the profile is saved. */
#pragma once

#include "render/render.h"

struct saving {
	const char *path; /* NULL without -o, and then it does nothing */
	FILE *stream;	  /* what was stdout, if the profile has that to itself */
};

/*
 * Fails if the file cannot be written. If it is stdout, all that would be printed there from now
 * on goes to stderr, unless that is JSON too. `report_is_whole`: as JSON, the report would be
 * the same document.
 */
int saving_open(struct saving *saving, const char *path, const struct render_options *render,
		bool report_is_whole, struct error *err);
int saving_write(const struct saving *saving, const struct profile *profile, struct error *err);
/* After the report: says how to get what the file's name promises, if that is not a profile. */
void saving_explain_name(const struct saving *saving);
void saving_close(struct saving *saving);
