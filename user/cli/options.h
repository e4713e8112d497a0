/* The command line. Each option is one row of the table in options.c. */
#pragma once

#include <stdio.h>

#include "cli/sources.h"
#include "collect/collect.h"
#include "render/render.h"
#include "serve/server.h"
#include "analyze/narrow/narrow.h"
#include "cli/gate.h"

/* A command accepts the options of the groups that it names. */
enum option_group {
	OPTIONS_GENERAL = 1 << 0,
	OPTIONS_COLLECT = 1 << 1,
	OPTIONS_RENDER = 1 << 2,
	OPTIONS_SOURCE = 1 << 3,
	OPTIONS_BUDGETS = 1 << 4,
	OPTIONS_BASELINE = 1 << 5,
	OPTIONS_TARGET = 1 << 6,
	OPTIONS_SERVE = 1 << 7,
	OPTIONS_INTERVAL = 1 << 8,
	OPTIONS_VIEW = 1 << 9,
	OPTIONS_FEATURES = 1 << 10,
};

/* Its strings point into argv. */
struct options {
	struct collect_options collect;
	struct render_options render;
	struct narrowing narrowing;
	struct gate_options gate;
	struct source_options source;
	struct serve_options serve;
	double duration_s; /* 0 has no end; NAN if it was not given */
	double interval_s; /* 0 if it was not given */
	const char *output, *note;
	bool heap_given;
	bool require;
	bool help, version;
	VEC(char *) operands; /* the words before "--" that are not options */
	char **rest;	      /* the words after "--", ending with NULL; NULL without a "--" */
};

/* argv[0] is skipped. Call options_free() also after a failure. */
int options_parse(int argc, char **argv, unsigned int groups, struct options *options,
		  struct error *err);
void options_free(struct options *options);
void options_print_help(FILE *out, unsigned int groups);
