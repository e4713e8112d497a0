#include "cli/values.h"

#include <limits.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/parse.h"

#define LEAST_INTERVAL_S 0.1
#define MIN_PERIOD_S 0.001
#define MAX_SAMPLE_HZ 10000
#define MAX_MEMORY_LIMIT_TB 1024

static int add_pid(struct collect_options *collect, const char *text, struct error *err)
{
	uint64_t pid;

	if (!parse_integer(text, INT_MAX, &pid) || pid == 0)
		return fail(err, ERROR_USAGE,
			    "-p: '%.80s' is not a PID. Write them like 4121 or 4121,4130.", text);
	vec_for_each(known, &collect->pids)
		if (*known == (pid_t)pid)
			return 0;
	if (collect->pids.len == MAX_TARGET_PIDS)
		return fail(err, ERROR_USAGE,
			    "-p: more than the limit of %d PIDs. Name their parent instead.",
			    MAX_TARGET_PIDS);
	*vec_push(&collect->pids) = (pid_t)pid;
	return 0;
}

int set_pids(struct options *options, const char *value, struct error *err)
{
	AUTO_FREE char *list = xstrdup(value);

	for (char *rest = list; rest;)
		if (add_pid(&options->collect, strsep(&rest, ","), err) < 0)
			return -1;
	return 0;
}

int set_duration(struct options *options, const char *value, struct error *err)
{
	if (parse_duration(value, &options->duration_s))
		return 0;
	return fail(err, ERROR_USAGE,
		    "-d: '%.80s' is not a duration. Write it like 10, 2.5, 500ms or 5m, up to %dh.",
		    value, MAX_DURATION_HOURS);
}

int set_grace(struct options *options, const char *value, struct error *err)
{
	if (parse_duration(value, &options->serve.grace_s) && options->serve.grace_s > 0)
		return 0;
	return fail(err, ERROR_USAGE,
		    "--grace: '%.80s' is not a duration above 0. Write it like 30s or 5m.", value);
}

int set_interval(struct options *options, const char *value, struct error *err)
{
	if (parse_duration(value, &options->interval_s) && options->interval_s >= LEAST_INTERVAL_S)
		return 0;
	return fail(err, ERROR_USAGE,
		    "-i: '%.80s' is not an interval. Write it like 1, 500ms or 5m, from 100ms to "
		    "%dh.",
		    value, MAX_DURATION_HOURS);
}

int set_frequency(struct options *options, const char *value, struct error *err)
{
	uint64_t hz;

	if (!parse_integer(value, MAX_SAMPLE_HZ, &hz) || hz == 0)
		return fail(err, ERROR_USAGE,
			    "-F: '%.80s' is not a sampling rate. Give a whole number from 1 to %d.",
			    value, MAX_SAMPLE_HZ);
	options->collect.sample_hz = (unsigned int)hz;
	return 0;
}

int set_timing(struct options *options, const char *value, struct error *err)
{
	bool exact = strcmp(value, "exact") == 0;

	if (!exact && strcmp(value, "sampled") != 0)
		return fail(err, ERROR_USAGE, "--timing: no mode '%.80s'. Choose sampled or exact.",
			    value);
	options->collect.timing = exact ? TIMING_MODE_EXACT : TIMING_MODE_SAMPLED;
	return 0;
}

int set_syscalls(struct options *options, const char *value, struct error *err)
{
	int mode = enum_value(syscalls_mode_names, value);

	if (mode < SYSCALLS_OFF)
		return fail(err, ERROR_USAGE,
			    "--syscalls: no mode '%.80s'. Choose off, sampled or exact.", value);
	options->collect.syscalls = mode;
	return 0;
}

int set_heap(struct options *options, const char *value, struct error *err)
{
	int mode = enum_value(heap_mode_names, value);

	if (mode < HEAP_MODE_OFF)
		return fail(err, ERROR_USAGE,
			    "--heap: no mode '%.80s'. Choose off, sampled, exact or live.", value);
	options->collect.heap = mode;
	options->heap_given = true;
	return 0;
}

/* NAN unless `text` starts with a plain decimal number. */
static double leading_number(const char *text, char **suffix)
{
	double number = strtod(text, suffix);

	return *suffix > text && *suffix == text + strspn(text, "0123456789.") ? number : NAN;
}

static int read_share(const char *option, const char *value, double *share, struct error *err)
{
	char *suffix;

	*share = leading_number(value, &suffix) / 100;
	if (!(*share > 0 && *share <= 1) || (*suffix && strcmp(suffix, "%") != 0))
		return fail(err, ERROR_USAGE,
			    "%s: '%.80s' is not a percentage above 0 and up to 100. "
			    "Write it like 0.5 or 2%%.",
			    option, value);
	return 0;
}

int set_heap_budget(struct options *options, const char *value, struct error *err)
{
	return read_share("--heap-budget", value, &options->collect.heap_budget, err);
}

int set_max_overhead(struct options *options, const char *value, struct error *err)
{
	return read_share("--max-overhead", value, &options->collect.max_overhead, err);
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

static int read_size(const char *option, const char *value, int64_t *size, struct error *err)
{
	char *unit;
	double number = leading_number(value, &unit);
	double bytes = number * bytes_per_unit(unit);

	if (!(bytes >= 1 && bytes <= MAX_MEMORY_LIMIT_TB * bytes_per_unit("T")) ||
	    (bytes == number && bytes != floor(bytes)))
		return fail(err, ERROR_USAGE,
			    "%s: '%.80s' is not a size. Write it like 512M, 1.5GB or "
			    "a number of bytes, up to %dT.",
			    option, value, MAX_MEMORY_LIMIT_TB);
	*size = (int64_t)bytes;
	return 0;
}

int set_memory_limit(struct options *options, const char *value, struct error *err)
{
	return read_size("--memory-limit", value, &options->collect.memory_limit_bytes, err);
}

int set_record_size(struct options *options, const char *value, struct error *err)
{
	return read_size("--record-size", value, &options->serve.record.max_bytes, err);
}

static int read_period(const char *option, const char *value, double *seconds, struct error *err)
{
	if (parse_duration(value, seconds) && *seconds >= MIN_PERIOD_S)
		return 0;
	return fail(err, ERROR_USAGE,
		    "%s: '%.80s' is not a duration of 1ms or more. Write it like 30s or 5m.",
		    option, value);
}

int set_record_duration(struct options *options, const char *value, struct error *err)
{
	return read_period("--record-duration", value, &options->serve.record.duration_s, err);
}

int set_record_after(struct options *options, const char *value, struct error *err)
{
	return read_period("--record-after", value, &options->serve.record.after_s, err);
}

int set_record_every(struct options *options, const char *value, struct error *err)
{
	return read_period("--record-every", value, &options->serve.record.every_s, err);
}

int set_record_gap(struct options *options, const char *value, struct error *err)
{
	return read_period("--record-gap", value, &options->serve.record.gap_s, err);
}

int set_budget(struct options *options, const char *value, struct error *err)
{
	(void)err;
	*vec_push(&options->gate.budgets) = value;
	return 0;
}

int set_budgets(struct options *options, const char *value, struct error *err)
{
	(void)err;
	*vec_push(&options->gate.files) = value;
	return 0;
}

int set_tolerance(struct options *options, const char *value, struct error *err)
{
	char *suffix;
	double percent = leading_number(value, &suffix);

	if (!isfinite(percent) || (*suffix && strcmp(suffix, "%") != 0))
		return fail(
			err, ERROR_USAGE,
			"--tolerance: '%.80s' is not a percentage. Write it like 10%% or 0.5%%.",
			value);
	if (!*suffix && percent > 0 && percent < 1)
		return fail(err, ERROR_USAGE,
			    "--tolerance: '%.80s' could be a share or a percentage. Write %g%% or "
			    "%g%%.",
			    value, 100 * percent, percent);
	options->gate.tolerance = percent / 100;
	options->gate.tolerance_given = true;
	return 0;
}

int set_output(struct options *options, const char *value, struct error *err)
{
	if (strcmp(value, "-") == 0)
		return fail(err, ERROR_USAGE,
			    "-o needs a file. For the profile on stdout, use --json.");
	options->output = value;
	return 0;
}

int set_json(struct options *options, const char *value, struct error *err)
{
	(void)value;
	(void)err;
	options->render.format = "json";
	return 0;
}
