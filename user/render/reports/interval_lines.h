/* A line of text for each interval, in columns. */
#pragma once

#include <stdio.h>

#include "profile/interval_line.h"

void print_interval_titles(FILE *out);
void print_interval_line(FILE *out, const struct interval_line *line);
