/*
 * The JSON Trace Event Format, as far as Perfetto imports it. A group is what it shows as a
 * process, and a track as a thread. The slices of one track must nest, or follow each other.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct trace {
	FILE *out;
	bool started;
	int last_id; /* of a group or a track */
};

struct track {
	int group, id;
};

void trace_begin(struct trace *trace);
void trace_end(struct trace *trace);
/* Whole microseconds, so that two slices that touch still do. An unknown time is 0. */
int64_t trace_us(double seconds);
/* A target's text, escaped. */
json_t *trace_text(const char *text);
/* NULL if it is unknown, which leaves its key out of json_pack()'s "o*". */
json_t *trace_number(double value);

int trace_group(struct trace *trace, const char *name);
struct track trace_track(struct trace *trace, int group, const char *name);
/* It takes `args`, which can be NULL. */
void trace_slice(struct trace *trace, struct track track, const char *name, double from_s,
		 double to_s, json_t *args);
/* Perfetto calls the counter "NAME UNIT". An unknown value is left out. */
void trace_counter(struct trace *trace, int group, const char *name, const char *unit, double at_s,
		   double value);
