/*
 * What changed between two profiles. Member names are the JSON keys of `perfbpf diff --json`.
 * Strings belong to the two profiles, and none is NULL. What was not measured is NAN.
 */
#pragma once

#include "profile/profile.h"
#include "profile/shape.h"

struct diff_side {
	const char *file, *target;
	double seconds, cores;
	int64_t requests; /* unknown if none were seen */
	struct verdict verdict;
};

enum diff_unit {
	DIFF_MS,
	DIFF_BYTES,
	DIFF_COUNT,
	DIFF_SHARE,
	DIFF_PER_SECOND,
};
ENUM_NAMES(diff_unit, "ms", "bytes", "count", "share", "per_second");

enum change {
	CHANGE_UNMEASURED, /* on one side or both */
	CHANGE_UP,
	CHANGE_DOWN,
	CHANGE_SAME,   /* within the noise */
	CHANGE_UNSURE, /* the noise is unknown */
};
ENUM_NAMES(change, "unmeasured", "up", "down", "same", "unsure");

struct diff_row {
	const char *name;  /* "D CPU per request", a function, a syscall, ... */
	const char *where; /* a module or a source file, or empty */
	enum diff_unit unit;
	double before, after;
	double change;	 /* after - before */
	double relative; /* change / before; NAN if before is 0 */
	double noise;	 /* the largest change, either way, that is not called real */
	enum change verdict;
	bool real; /* up or down: beyond the noise */
};

enum section_id {
	SECTION_HEADLINE,
	SECTION_STATES,
	SECTION_FUNCTIONS,
	SECTION_WAITS,
	SECTION_ALLOCATIONS,
	SECTION_ALLOCATED_BYTES,
	SECTION_SYSCALLS,
	SECTION_COUNTERS,
	SECTION_ENDPOINT_DEMAND,
	SECTION_ENDPOINT_RESPONSE,
	SECTION_ENDPOINT_MIX,
};
ENUM_NAMES(section_id, "headline", "states", "functions", "waits", "allocations", "allocated_bytes",
	   "syscalls", "counters", "endpoint_demand", "endpoint_response", "endpoint_mix");

struct diff_section {
	enum section_id id;
	const char *title; /* "CPU by function, per request" */
	const char *note;  /* where its noise comes from, or what was not measured and why */
	/* real changes first, then the largest; the headline's are fixed */
	VEC(struct diff_row) rows;
};

enum diff_outcome {
	DIFF_BETTER,
	DIFF_WORSE,
	DIFF_MIXED,
	DIFF_CHANGED,
	DIFF_SAME,
	DIFF_UNSURE,
};
ENUM_NAMES(diff_outcome, "better", "worse", "mixed", "changed", "same", "unsure");

/* What amounts are divided by. */
enum basis {
	PER_REQUEST,
	PER_SECOND,
	PER_RUN,
};
ENUM_NAMES(basis, "request", "second", "run");

/* The change in CPU time per request, in two parts that add up to it. */
struct demand_change {
	bool seen;	   /* false: saved as null */
	double by_cost_ms; /* of the endpoints themselves, and of what is no request's */
	double by_mix_ms;
};

struct diff {
	const char *summary; /* one sentence */
	enum diff_outcome outcome;
	enum basis basis;
	struct diff_side before, after;
	struct demand_change demand_change;
	VEC(const char *) warnings; /* why the two may not be comparable */
	VEC(struct diff_section) sections;
};

extern const struct shape diff_shape;
