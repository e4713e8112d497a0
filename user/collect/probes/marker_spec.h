/* The text of --request or --pauses. */
#pragma once

#include "profile/profile.h"
#include "util/error.h"

#define MARKER_SPEC_LIMIT_BYTES 8192

/* The parts that a source does not have are NULL; none is empty. */
struct marker_spec {
	const char *option; /* for messages */
	enum request_source source;
	const char *file; /* optional */
	const char *name; /* the function or the syscall */
	const char *provider, *start, *done;
	char *storage;
};

/* After a failure there is nothing to free. */
int marker_spec_parse(const char *text, struct marker_spec *spec, struct error *err);
int marker_spec_parse_pauses(const char *text, struct marker_spec *spec, struct error *err);
void marker_spec_free(struct marker_spec *spec);
