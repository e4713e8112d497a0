/* What the parts of a diff share: tables that pair the two sides' readings, and judge them. */
#pragma once

#include "analyze/compare/noise.h"
#include "profile/results/diff.h"

enum side {
	BEFORE,
	AFTER,
	SIDES
};

struct comparison {
	struct profile *sides[SIDES];
	struct profile *texts; /* the one that keeps new strings */
	enum basis basis;
	double divisors[SIDES];
	/* The noise of the CPU time and of each state, as shares; their parts inherit it. */
	double cpu_noise, state_noise[PHASES];
	struct diff *diff;
};

/* Changes that are never called real, as shares of the larger value. */
struct tolerance {
	double least;
	double blind; /* in place of an error that is unknown; 0 leaves the row "unsure" */
};

#define CPU_TOLERANCE ((struct tolerance){ 0.10, 0.25 })
#define WAIT_TOLERANCE ((struct tolerance){ 0.10, 0.50 })
#define TAIL_TOLERANCE ((struct tolerance){ 0.25, 0 })

struct entry {
	const char *name, *where;
	enum diff_unit unit;
	enum side side;
	struct reading reading;
	struct tolerance tolerance;
	double least; /* a change that is too small to matter, in the entry's unit */
};

struct table {
	enum section_id id;
	const char *title, *note;
	bool fixed; /* its entries are pairs, which keep their order and are all shown */
	const char *missing[SIDES];   /* why a side was not measured, or NULL */
	struct reading absent[SIDES]; /* of a name that a side did not see */
	double least_of_total;	      /* as entry.least, but a share of the larger side's sum */
	VEC(struct entry) entries;    /* those of one name and side are summed */
};

/* Adds the table to the diff as a section, and frees it. The result lasts until the next one. */
const struct diff_section *table_finish(const struct comparison *comparison, struct table *table);
/* A row's noise as a share of its larger value; 0 if it has none. */
double row_noise_share(const struct diff_row *row);
/* `what`, followed by ", per request" or the like. */
const char *table_title(const struct comparison *comparison, const char *what);

#define COUNTED_NOTE "Counted exactly: a change is a true difference between these two runs."
#define LEAST_COUNT_SHARE 0.001

/* For an `amount` that was counted exactly, in events of size `each`. It has no name yet. */
struct entry counted_entry(const struct comparison *comparison, enum side side, double amount,
			   double each);
