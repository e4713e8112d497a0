#include "render/text/figure.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

#include "profile/stacks.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/function_name.h"
#include "util/units.h"

#define NAME_COLUMNS 24
#define LARGEST_IN_FULL 1e12

static const struct figure unavailable = { "unavailable" };

struct figure figure_format(const char *format, ...)
{
	struct figure figure;
	va_list args;

	va_start(args, format);
	vsnprintf(figure.text, sizeof(figure.text), format, args);
	va_end(args);
	return figure;
}

struct figure figure_clip(const char *text, size_t columns)
{
	AUTO_FREE char *shown = escaped_clip(text, columns);

	return figure_format("%s", shown);
}

static struct figure grouped(double value)
{
	struct figure figure = { .text = "-" };
	char digits[32];
	int len = snprintf(digits, sizeof(digits), "%.0f", fabs(value));
	int at = value < 0;

	for (int i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			figure.text[at++] = ',';
		figure.text[at++] = digits[i];
	}
	return figure;
}

static struct figure with_unit(double value, const char *unit)
{
	return isfinite(value) ? figure_format("%s%s", figure_number(value).text, unit)
			       : unavailable;
}

struct figure figure_number(double value)
{
	if (!isfinite(value))
		return unavailable;
	if (fabs(value) >= 100 && fabs(value) < LARGEST_IN_FULL)
		return grouped(value);
	if (value > 0 && value < 0.001)
		return (struct figure){ "<0.001" };
	return figure_format(fabs(value) < 1 ? "%.2g" : "%.3g", value);
}

struct figure figure_count(int64_t count)
{
	return figure_number(count_value(count));
}

struct figure figure_ms(double ms)
{
	if (ms == 0 || fabs(ms) >= 999.5)
		return with_unit(ms / MS_PER_S, " s");
	if (fabs(ms) >= 0.9995)
		return with_unit(ms, " ms");
	return with_unit(ms * US_PER_S / MS_PER_S, " µs");
}

struct figure figure_s(double seconds)
{
	return figure_ms(seconds * MS_PER_S);
}

struct figure figure_bytes(double bytes)
{
	static const char *const units[] = { " B", " KB", " MB", " GB", " TB", " PB" };
	size_t unit = 0;

	for (; fabs(bytes) >= 1024 && unit + 1 < ARRAY_LEN(units); unit++)
		bytes /= 1024;
	return with_unit(bytes, units[unit]);
}

struct figure figure_share(double share)
{
	if (share > 0 && share < 0.001)
		return (struct figure){ "<0.1%" };
	return with_unit(fabs(share) < 0.1 ? round(share * 1000) / 10 : round(share * 100), "%");
}

struct figure figure_if(bool seen, double value, struct figure (*write)(double))
{
	return seen && isfinite(value) ? write(value) : (struct figure){ "-" };
}

struct figure figure_estimate(bool is_estimate, double value, struct figure (*write)(double))
{
	return figure_format("%s%s", is_estimate && isfinite(value) ? "~" : "", write(value).text);
}

struct figure figure_id(int64_t id, int64_t inner_id)
{
	if (id > 0 && inner_id > 0)
		return figure_format("%" PRId64 ", %" PRId64 " inside", id, inner_id);
	return id > 0 ? figure_format("%" PRId64, id) : (struct figure){ "exited" };
}

struct figure figure_function_in(const char *name, size_t columns)
{
	AUTO_FREE char *shorter = function_name_clip(name, columns);

	return figure_clip(shorter, columns);
}

struct figure figure_function(const char *name)
{
	return figure_function_in(name && *name ? name : "unnamed", NAME_COLUMNS);
}

struct figure figure_name(const char *name)
{
	return figure_clip(name && *name ? name : "unnamed", NAME_COLUMNS);
}

struct figure figure_place(const char *file, int64_t line)
{
	if (line <= 0 || !*path_tail(file))
		return (struct figure){ "" };
	return figure_format(" (%s:%" PRId64 ")", figure_name(path_tail(file)).text, line);
}
