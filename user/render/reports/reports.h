/* The output of the commands other than a profile's views: one file for each. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "profile/interval_line.h"
#include "profile/results/curve.h"
#include "profile/results/diagnosis.h"
#include "profile/results/diff.h"
#include "profile/results/feature.h"
#include "profile/results/gate.h"
#include "render/text/page.h"

/* Writes a curve as text, with a plot. */
void write_text_curve(FILE *out, const struct curve *curve, bool colour);

/* Writes a diff as text. */
void write_text_diff(FILE *out, const struct diff *diff, bool colour);

/* The output of `perfbpf doctor`. */
void doctor_text(const struct page *page, const struct diagnosis *diagnosis);
void doctor_json(const struct page *page, const struct diagnosis *diagnosis);

/* Writes what `perfbpf features` found. */
void render_features_text(FILE *out, const struct feature_report *report);
void render_features_json(FILE *out, const struct feature_report *report);

/* The report of perfbpf check. */
void render_gate_text(FILE *out, const struct gate_report *report, bool colour);
void render_gate_json(FILE *out, const struct gate_report *report);

/* A line of text for each interval, in columns. */
void print_interval_titles(FILE *out);
void print_interval_line(FILE *out, const struct interval_line *line);
