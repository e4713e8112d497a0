/* The text of --request or --pauses. */
#pragma once

#include "util/error.h"

#define MARKER_SPEC_LIMIT_BYTES 8192

enum marker_source {
	MARKER_UPROBE,
	MARKER_USDT,
	MARKER_SYSCALL
};

/* The parts that a source does not have are NULL; none is empty. */
struct marker_spec {
	const char *option; /* for messages */
	enum marker_source source;
	const char *file; /* optional */
	const char *name; /* the function or the syscall */
	const char *provider, *start, *done;
	char *storage;
};

/* After a failure there is nothing to free. */
int marker_spec_parse(const char *text, struct marker_spec *spec, struct error *err);
int marker_spec_parse_pauses(const char *text, struct marker_spec *spec, struct error *err);
void marker_spec_free(struct marker_spec *spec);
const char *marker_source_name(enum marker_source source);
