/* Numbers and names as a reader wants them. A value that is null reads "unavailable". */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Returned by value, so that `figure_ms(x).text` can be an argument. */
struct figure {
	char text[320];
};

struct figure figure_format(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Escaped, and cut to `columns`. */
struct figure figure_clip(const char *text, size_t columns);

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
/* With a "~" in front, if it is an estimate and is known. */
struct figure figure_estimate(bool is_estimate, double value, struct figure (*write)(double));
/* Escaped, and cut to fit a list. */
struct figure figure_name(const char *name);
/* The same for a function, whose own name is kept. */
struct figure figure_function(const char *name);
struct figure figure_function_in(const char *name, size_t columns);
/* " (aof.c:1214)", or nothing if either is unknown. */
struct figure figure_place(const char *file, int64_t line);
/* "4121", "4121, 1 inside" if it has another id in its own namespace, or "exited" for 0. */
struct figure figure_id(int64_t id, int64_t inner_id);