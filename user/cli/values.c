#include "cli/values.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "collect/settings.h"
#include "util/alloc.h"
#include "util/parse.h"

#define SPACES " \t\r\n"
#define LEAST_INTERVAL_S 0.1
#define MIN_PERIOD_S 0.001
#define MAX_SAMPLE_HZ 10000
#define MAX_MEMORY_LIMIT_TB 1024

#define is_not(err, option, text, what, ...)                                                       \
	fail(err, ERROR_USAGE, "%s: '%.80s' is not " what, option, text, ##__VA_ARGS__)

static int add_pid(pid_list *pids, const char *option, const char *text, struct error *err)
{
	uint64_t pid;

	if (!parse_integer(text, INT_MAX, &pid) || pid == 0)
		return is_not(
			err, option, text,
			"a PID. Write them like 4121 or 4121,4130, or give -p \"$(pgrep NAME)\".");
	if (vec_find(known, pids, *known == (pid_t)pid))
		return 0;
	if (pids->len == MAX_TARGET_PIDS)
		return fail(err, ERROR_USAGE,
			    "%s: more than the limit of %d PIDs. Name their parent instead.",
			    option, MAX_TARGET_PIDS);
	*vec_push(pids) = (pid_t)pid;
	return 0;
}

int read_pids(const char *option, const char *text, void *pids, struct error *err)
{
	AUTO_FREE char *list = xstrdup(text);

	for (char *rest = list; rest;) {
		char *words = strsep(&rest, ","), *next;

		/* Nothing between two commas, or after the last, is a PID that went missing. */
		for (const char *word = strtok_r(words, SPACES, &next) ?: ""; word;
		     word = strtok_r(NULL, SPACES, &next))
			if (add_pid(pids, option, word, err) < 0)
				return -1;
	}
	return 0;
}

int read_duration(const char *option, const char *text, void *seconds, struct error *err)
{
	if (parse_duration(text, seconds))
		return 0;
	return is_not(err, option, text,
		      "a duration. Write it like 10, 2.5, 500ms or 5m, up to %dh.",
		      MAX_DURATION_HOURS);
}

int read_grace(const char *option, const char *text, void *seconds, struct error *err)
{
	if (parse_duration(text, seconds) && *(double *)seconds > 0)
		return 0;
	return is_not(err, option, text, "a duration above 0. Write it like 30s or 5m.");
}

int read_interval(const char *option, const char *text, void *seconds, struct error *err)
{
	if (parse_duration(text, seconds) && *(double *)seconds >= LEAST_INTERVAL_S)
		return 0;
	return is_not(err, option, text,
		      "an interval. Write it like 1, 500ms or 5m, from 100ms to %dh.",
		      MAX_DURATION_HOURS);
}

int read_period(const char *option, const char *text, void *seconds, struct error *err)
{
	if (parse_duration(text, seconds) && *(double *)seconds >= MIN_PERIOD_S)
		return 0;
	return is_not(err, option, text, "a duration of 1ms or more. Write it like 30s or 5m.");
}

int read_frequency(const char *option, const char *text, void *hz, struct error *err)
{
	uint64_t number;

	if (!parse_integer(text, MAX_SAMPLE_HZ, &number) || number == 0)
		return is_not(err, option, text,
			      "a sampling rate. Give a whole number from 1 to %d.", MAX_SAMPLE_HZ);
	*(unsigned int *)hz = (unsigned int)number;
	return 0;
}

static int refuse_mode(const char *option, const char *text, const char *choices, struct error *err)
{
	return fail(err, ERROR_USAGE, "%s: no mode '%.80s'. Choose %s.", option, text, choices);
}

int read_timing(const char *option, const char *text, void *mode, struct error *err)
{
	bool exact = strcmp(text, "exact") == 0;

	if (!exact && strcmp(text, "sampled") != 0)
		return refuse_mode(option, text, "sampled or exact", err);
	*(enum timing_mode *)mode = exact ? TIMING_MODE_EXACT : TIMING_MODE_SAMPLED;
	return 0;
}

int read_endpoints(const char *option, const char *text, void *mode, struct error *err)
{
	int named = enum_value(endpoints_mode_names, text);

	if (named < ENDPOINTS_OFF)
		return refuse_mode(option, text, "off, sampled or exact", err);
	*(enum endpoints_mode *)mode = named;
	return 0;
}

int read_syscalls(const char *option, const char *text, void *mode, struct error *err)
{
	int named = enum_value(syscalls_mode_names, text);

	if (named < SYSCALLS_OFF)
		return refuse_mode(option, text, "off, sampled or exact", err);
	*(enum syscalls_mode *)mode = named;
	return 0;
}

int read_heap(const char *option, const char *text, void *mode, struct error *err)
{
	int named = enum_value(heap_mode_names, text);

	if (named < HEAP_MODE_OFF)
		return refuse_mode(option, text, "off, sampled, exact or live", err);
	*(enum heap_mode *)mode = named;
	return 0;
}

/* NAN unless `text` starts with a plain decimal number. */
static double leading_number(const char *text, char **suffix)
{
	double number = strtod(text, suffix);

	return *suffix > text && *suffix == text + strspn(text, "0123456789.") ? number : NAN;
}

int read_share(const char *option, const char *text, void *share, struct error *err)
{
	char *suffix;
	double number = leading_number(text, &suffix) / 100;

	if (!(number > 0 && number <= 1) || (*suffix && strcmp(suffix, "%") != 0))
		return is_not(err, option, text,
			      "a percentage above 0 and up to 100. Write it like 0.5 or 2%%.");
	*(double *)share = number;
	return 0;
}

int read_tolerance(const char *option, const char *text, void *share, struct error *err)
{
	char *suffix;
	double percent = leading_number(text, &suffix);

	if (!isfinite(percent) || (*suffix && strcmp(suffix, "%") != 0))
		return is_not(err, option, text, "a percentage. Write it like 10%% or 0.5%%.");
	if (!*suffix && percent > 0 && percent < 1)
		return fail(err, ERROR_USAGE,
			    "%s: '%.80s' could be a share or a percentage. Write %g%% or %g%%.",
			    option, text, 100 * percent, percent);
	*(double *)share = percent / 100;
	return 0;
}

/* "", "B", "M", "MB" or "MiB", in either case, and so from K to T. NAN for anything else. */
static double bytes_per_unit(const char *unit)
{
	static const char prefixes[] = "KMGT";

	if (!*unit || strcasecmp(unit, "B") == 0)
		return 1;
	if (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0)
		return NAN;
	for (int i = 0; prefixes[i]; i++)
		if (strncasecmp(unit, &prefixes[i], 1) == 0)
			return pow(1024, i + 1);
	return NAN;
}

int read_size(const char *option, const char *text, void *size, struct error *err)
{
	char *unit;
	double number = leading_number(text, &unit);
	double bytes = number * bytes_per_unit(unit);

	if (!(bytes >= 1 && bytes <= MAX_MEMORY_LIMIT_TB * bytes_per_unit("T")) ||
	    (bytes == number && bytes != floor(bytes)))
		return is_not(err, option, text,
			      "a size. Write it like 512M, 1.5GB or a number of bytes, up to %dT.",
			      MAX_MEMORY_LIMIT_TB);
	*(int64_t *)size = (int64_t)bytes;
	return 0;
}
