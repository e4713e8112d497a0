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
void write_text_curve(const struct page *page, const struct curve *curve);

/* Writes a diff as text. */
void write_text_diff(const struct page *page, const struct diff *diff);

/* The output of `perfbpf doctor`. */
void doctor_text(const struct page *page, const struct diagnosis *diagnosis);
void doctor_json(const struct page *page, const struct diagnosis *diagnosis);

/* Writes what `perfbpf features` found. */
void render_features_text(const struct page *page, const struct feature_report *report);
void render_features_json(FILE *out, const struct feature_report *report);

/* The report of perfbpf check. */
void render_gate_text(const struct page *page, const struct gate_report *report);
void render_gate_json(FILE *out, const struct gate_report *report);

/* A line of text for each interval, in columns. */
void print_interval_titles(const struct page *page);
void print_interval_line(const struct page *page, const struct interval_line *line);
