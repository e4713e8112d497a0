/* Writes a profile in one of the formats and views. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "profile/profile.h"
#include "util/error.h"

enum output_format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_HTML,
	FORMAT_TRACE,
	FORMAT_UNKNOWN,
};

struct render_options {
	const char *format, *view; /* NULL: "text", and the format's default view */
	bool colour;
	bool terminal;	  /* the output is one */
	size_t screen;	  /* its columns; 0 if they are not known */
	const char *file; /* the saved profile's path, or NULL */
};

enum output_format render_format(const struct render_options *options);
/* Fails, naming the choices, when there is no such format and view, or the output is unfit. */
int render_check(const struct render_options *options, struct error *err);
/* Whether the format is for programs, which nothing else may be mixed into. */
bool render_is_for_programs(const struct render_options *options);
/* False for a view whose figures are only known of the whole target. */
bool render_can_narrow(const struct render_options *options);

/* Why a format that holds only stacks or times will lack them, as a sentence; otherwise NULL. */
const char *render_why_empty(const struct profile *profile, const struct render_options *options);
int render_profile(FILE *out, const struct profile *profile, const struct render_options *options,
		   struct error *err);
