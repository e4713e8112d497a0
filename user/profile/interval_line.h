/* What -i prints for one interval. Its members are the keys of `interval_line` in the schema. */
#pragma once

#include "profile/model.h"

struct interval_line {
	double start_unix_s, start_s, seconds;
	struct cpu_use cpu;
	struct process_requests requests;
	struct time_split time;
	struct verdict verdict;
	int64_t lost; /* events of all kinds, since the window opened */
};

/* `interval` is an analyzed profile, and owns the texts. */
struct interval_line interval_line_of(const struct profile *interval, double start_s);
