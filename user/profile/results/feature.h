/* What works on a machine. collect/ fills it, and render/ writes it. */
#pragma once

#include <stdbool.h>
#include <sys/utsname.h>

#include "util/vec.h"

enum feature_state {
	FEATURE_WORKS,
	FEATURE_FAILS,
	FEATURE_UNTRIED, /* something that it rests on fails */
};

struct feature {
	char name[32];
	enum feature_state state;
	bool required;
	const char *gives;
	/* Clauses. The last two are NULL if it works, and the first is then a detail, or empty. */
	char why[1024];
	const char *lost, *fix;
};

struct capability {
	const char *name, *gives;
	bool held;
	bool refused; /* it would not be kept if the program's file had it */
};

struct known_runtime {
	const char *name, *versions;
	bool readable; /* on this kind of machine */
};

/* The runtime of a process that was asked about. */
struct recognized {
	int pid;
	const char *runtime; /* NULL if there is none */
	char version[32];
	bool readable;
	const char *why_not;
};

struct feature_report {
	struct utsname system;
	bool can_profile;
	VEC(struct feature) features;
	VEC(struct capability) capabilities;
	VEC(struct known_runtime) runtimes;
	VEC(struct recognized) processes;
};
