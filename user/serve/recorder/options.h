#pragma once

#include <stdint.h>

#include "analyze/check/budget.h"

/* A zero stands for the default. */
struct record_options {
	const char *folder; /* NULL: the recorder is off */
	double duration_s;  /* of a recording */
	double after_s;	    /* over 80%, before one is made */
	double every_s;	    /* between those of one service */
	double gap_s;	    /* between any two */
	int64_t max_bytes;
	const budget_list *rules;
	/* Tells what the recorder has done, or failed to do. */
	void (*say)(const char *format, ...) __attribute__((format(printf, 1, 2)));
};
