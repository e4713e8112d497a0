/* Numbers and names as a reader wants them. A value that is null reads "unavailable". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returned by value, so that `figure_ms(x).text` can be an argument. */
struct figure {
	char text[128];
};

/* Three significant digits or all the whole ones, in groups of three. */
struct figure figure_number(double value);
struct figure figure_count(int64_t count);
struct figure figure_ms(double ms);
struct figure figure_s(double seconds);
/* In units of 1,024. */
struct figure figure_bytes(double bytes);
struct figure figure_share(double share);
/* For a narrow column: "-" unless the value was seen, and is known. */
struct figure figure_if(bool seen, double value, struct figure (*write)(double));
/* Escaped, and cut to fit a list. */
struct figure figure_name(const char *name);
/* "4121", "4121, 1 inside" if it has another id in its own namespace, or "exited" for 0. */
struct figure figure_id(int64_t id, int64_t inner_id);
/* NAN for UNKNOWN_COUNT. */
double count_value(int64_t count);
