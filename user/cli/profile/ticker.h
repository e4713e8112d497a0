/* -i: prints each interval on stdout as soon as it is over. */
#pragma once

#include "collect/collect.h"
#include "render/render.h"

struct ticker {
	double every_s; /* 0 without -i, and then it does nothing */
	bool json;
	double due_s, start_s; /* of the next line, counted from the window's start */
	unsigned long lines;
	int write_errno; /* once a write has failed; nothing is printed after it */
};

/* Fails for a format that has no lines. */
int ticker_open(struct ticker *ticker, double every_s, const struct render_options *render,
		struct error *err);
/* Until the next line is due; INFINITY without -i. */
double ticker_left_s(const struct ticker *ticker, double elapsed_s);
/* Ends the interval and prints it. After collector_finish(), that is the rest of the window. */
void ticker_print(struct ticker *ticker, struct collector *collector);
/* Whether stdout is for the lines alone, or takes nothing more. */
bool ticker_holds_stdout(const struct ticker *ticker);
/* Fails if a line was not written, unless that is because the reader had left. */
int ticker_check(const struct ticker *ticker, struct error *err);
/* The first multiple of `every_s` after `elapsed_s`, so that lateness does not add up. */
double next_tick_s(double elapsed_s, double every_s);
