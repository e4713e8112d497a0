#include "cli/options.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

#include "cli/values.h"
#include "util/alloc.h"
#include "render/views/views.h"

#define DEFAULT_SAMPLE_HZ 99
#define HELP_COLUMN 29
#define HELP_WIDTH 51
#define OPERAND 1	      /* what getopt returns for one when its letters start with '-' */
#define FIRST_LONG_CODE 0x100 /* plus the row */

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order in which a row reads */
struct option_row {
	enum option_group group;
	char letter;
	const char *name;
	const char *value; /* its name in the help; NULL if the option takes none */
	/* NULL: the member is a flag or a text, or with `adds` a list of texts. */
	value_reader *read;
	size_t offset; /* of the member in struct options */
	bool adds;
	const char *help;
};

#define READ(reader, member) reader, offsetof(struct options, member), false
#define KEEP(member) NULL, offsetof(struct options, member), false
#define ADD(member) NULL, offsetof(struct options, member), true
#define COMMA_AND_NAME(name, stacks) ", " #name

/* clang-format off */
static const struct option_row rows[] = {
	{ OPTIONS_TARGET | OPTIONS_FEATURES, 'p', "pid", "PID[,PID...]", READ(read_pids, collect.target.pids),
	  "these processes and their descendants; may be repeated" },
	{ OPTIONS_TARGET, 0, "cgroup", "PATH", KEEP(collect.target.cgroup),
	  "this cgroup and those below it, with or without the mount point" },
	{ OPTIONS_TARGET, 0, "container", "ID", KEEP(collect.target.container),
	  "this container: its id or a prefix, its name, or a pod" },
	{ OPTIONS_TARGET, 0, "unit", "NAME", KEEP(collect.target.unit), "this systemd unit" },
	{ OPTIONS_TARGET, 'a', "all", NULL, KEEP(collect.target.all),
	  "every process, grouped by container or unit; --heap and --pauses default to off" },
	{ OPTIONS_TARGET, 0, "no-children", NULL, KEEP(collect.target.no_children),
	  "leave out the target's descendants" },
	{ OPTIONS_COLLECT, 'd', "duration", "DURATION", READ(read_duration, duration_s),
	  "10, 2.5, 500ms, 5m; 0 is until Ctrl-C or the target's exit (default: 10, and 0 for a "
	  "command)" },
	{ OPTIONS_INTERVAL, 'i', "interval", "DURATION", READ(read_interval, interval_s),
	  "print a line this often, 100ms or more; for top, the time between refreshes (default: "
	  "2)" },
	{ OPTIONS_COLLECT, 'F', "frequency", "HZ", READ(read_frequency, collect.cpu.sample_hz),
	  "CPU samples a second, 1 to 10000 (default: 99)" },
	{ OPTIONS_COLLECT, 0, "event", "NAME", KEEP(collect.cpu.event),
	  "sample stacks by a counter, not by time: cycles, cache-misses, branch-misses, "
	  "page-faults, ..." },
	{ OPTIONS_COLLECT, 0, "syscalls", "MODE", READ(read_syscalls, collect.syscalls),
	  "off, sampled or exact (default: exact for a command, and for -p as long as that is "
	  "cheap)" },
	{ OPTIONS_TARGET, 0, "timing", "MODE", READ(read_timing, collect.requests.timing),
	  "sampled times only some requests where they are very cheap, and counts all; exact "
	  "(default for a command)" },
	{ OPTIONS_TARGET, 0, "endpoints", "MODE", READ(read_endpoints, collect.requests.endpoints),
	  "sampled (default) names every request while that is cheap, and then some; exact names "
	  "all; off looks at no bytes for names" },
	{ OPTIONS_TARGET, 0, "tls", NULL, KEEP(collect.requests.tls),
	  "name requests inside TLS, by probes on OpenSSL that add about 30 microseconds to each" },
	{ OPTIONS_COLLECT, 0, "heap", "MODE", READ(read_heap, collect.heap.mode),
	  "off, sampled (default), exact, or live to find leaks; exact and live slow a target "
	  "that allocates often" },
	{ OPTIONS_COLLECT, 0, "heap-budget", "PERCENT", READ(read_share, collect.heap.overhead),
	  "what --heap sampled may add to the target's CPU (default: 0.25)" },
	{ OPTIONS_COLLECT, 0, "max-overhead", "PERCENT", READ(read_share, collect.max_overhead),
	  "lower the rates of syscall, heap and stack samples as far as it takes to add no more "
	  "to the target's CPU" },
	{ OPTIONS_COLLECT, 0, "memory-limit", "SIZE", READ(read_size, collect.memory_limit_bytes),
	  "for the forecast: 512M, 1.5G or bytes (default: the cgroup's limit, else the "
	  "machine's memory)" },
	{ OPTIONS_COLLECT, 0, "pauses", "MARKERS", KEEP(collect.pauses),
	  "off, or usdt:[FILE:]PROVIDER:START,DONE (default: the collectors of Python and the "
	  "JVM)" },
	{ OPTIONS_TARGET, 0, "request", "MARKER", KEEP(collect.requests.marker),
	  "what a request is, when sockets don't tell: uprobe:[FILE:]FUNCTION, syscall:NAME or "
	  "usdt:[FILE:]PROVIDER:START,DONE" },
	{ OPTIONS_COLLECT, 'o', "output", "FILE", KEEP(output),
	  "also save the profile; gzipped if FILE ends in .gz, and - is stdout" },
	{ OPTIONS_COLLECT, 0, "note", "TEXT", KEEP(note),
	  "a sentence for the reader, kept in the profile" },
	{ OPTIONS_TARGET, 'v', "verbose", NULL, KEEP(collect.verbose),
	  "show libbpf's messages on stderr" },
	{ OPTIONS_RENDER, 0, "format", "FORMAT", KEEP(render.format),
	  "text (default) or json; html for a profile, a diff or a curve; folded, pprof or "
	  "trace (for Perfetto) for a profile" },
	{ OPTIONS_RENDER, 0, "json", NULL, KEEP(render.format), "short for --format json" },
	{ OPTIONS_VIEW, 0, "view", "VIEW", KEEP(render.view),
	  &(VIEWS(COMMA_AND_NAME) " (default: summary, and cpu for folded and pprof)")[2] },
	{ OPTIONS_VIEW, 0, "endpoint", "NAME", KEEP(narrowing.endpoint),
	  "only the requests of this route, statement or command: 'GET /cart'" },
	{ OPTIONS_VIEW, 0, "slow", NULL, KEEP(narrowing.slow),
	  "only the slowest 1% of requests, and what they do that the others do not" },
	{ OPTIONS_SOURCE, 0, "source-dir", "DIR", KEEP(source.folder),
	  "read source files from this tree only, if they moved" },
	{ OPTIONS_SOURCE, 0, "line-marker", "PREFIX", KEEP(source.marker),
	  "map generated code by its comments: CLR for // CLR:42" },
	{ OPTIONS_SOURCE, 0, "original", "FILE", KEEP(source.original),
	  "the file whose lines those comments name" },
	{ OPTIONS_BUDGETS, 0, "budget", "EXPR", ADD(gate.budgets),
	  "'KEY<VALUE' or 'KEY>VALUE', where KEY is a JSON path: 'requests.demand_ms<2'; may be "
	  "repeated" },
	{ OPTIONS_BUDGETS, 0, "budgets", "FILE", ADD(gate.files),
	  "one budget on each line; # starts a comment" },
	{ OPTIONS_BASELINE, 0, "baseline", "FILE", KEEP(gate.baseline),
	  "an earlier profile, to compare CPU per request, allocations, syscalls and "
	  "instructions with" },
	{ OPTIONS_BASELINE, 0, "tolerance", "PERCENT", READ(read_tolerance, gate.tolerance),
	  "how much each of those may grow (default: 10%)" },
	{ OPTIONS_SERVE, 0, "listen", "ADDR:PORT", KEEP(serve.listen),
	  "where to answer; :PORT is loopback, and port 0 a free one (default: 127.0.0.1:9477)" },
	{ OPTIONS_SERVE, 0, "token-file", "FILE", KEEP(serve.token_file),
	  "answer only requests with the bearer token in this file, which may be replaced at any "
	  "time" },
	{ OPTIONS_SERVE, 0, "follow", NULL, KEEP(serve.follow),
	  "wait for a container or cgroup that is not there, or has gone, as is always done for a "
	  "unit" },
	{ OPTIONS_SERVE, 0, "grace", "DURATION", READ(read_grace, serve.grace_s),
	  "how long a dead service keeps its series (default: 5m)" },
	{ OPTIONS_SERVE, 0, "endpoint-metrics", NULL, KEEP(serve.endpoint_metrics),
	  "also give metrics for each route, statement or command, with its name as a label" },
	{ OPTIONS_SERVE, 0, "record", "DIR", KEEP(serve.record.folder),
	  "save a profile there of a service that breaks a budget or reaches a limit, or stays "
	  "over 80% of one" },
	{ OPTIONS_SERVE, 0, "record-duration", "TIME", READ(read_period, serve.record.duration_s),
	  "the length of a recording (default: 10s)" },
	{ OPTIONS_SERVE, 0, "record-after", "TIME", READ(read_period, serve.record.after_s),
	  "how long over 80% before one is made (default: 30s)" },
	{ OPTIONS_SERVE, 0, "record-every", "TIME", READ(read_period, serve.record.every_s),
	  "least time between those of a service (default: 15m)" },
	{ OPTIONS_SERVE, 0, "record-gap", "TIME", READ(read_period, serve.record.gap_s),
	  "least time between any two (default: 1m)" },
	{ OPTIONS_SERVE, 0, "record-size", "SIZE", READ(read_size, serve.record.max_bytes),
	  "the oldest are removed beyond this (default: 256M)" },
	{ OPTIONS_FEATURES, 0, "require", NULL, KEEP(require),
	  "exit with 3 if perfbpf cannot profile here" },
	{ OPTIONS_GENERAL, 'h', "help", NULL, KEEP(help), "show this help" },
	{ OPTIONS_GENERAL, 0, "version", NULL, KEEP(version), "show the version" },
};
/* clang-format on */

struct getopt_tables {
	char letters[sizeof("-:") + 2 * ARRAY_LEN(rows)];
	struct option names[ARRAY_LEN(rows) + 1];
};

static bool spells_out(const char *word, const char *name)
{
	return strncmp(word, "--", 2) == 0 && strcspn(word + 2, "=") == strlen(name) &&
	       strncmp(word + 2, name, strlen(name)) == 0;
}

/* Another command's option is known only in full, so that it makes no abbreviation ambiguous. */
static struct getopt_tables make_getopt_tables(unsigned int groups, const char *word)
{
	struct getopt_tables tables = { .letters = "-:" };
	char *end = tables.letters + strlen(tables.letters);
	struct option *name = tables.names;

	for (int i = 0; i < (int)ARRAY_LEN(rows); i++) {
		if (rows[i].group & groups || spells_out(word, rows[i].name))
			*name++ = (struct option){
				.name = rows[i].name,
				.has_arg = rows[i].value ? required_argument : no_argument,
				.val = FIRST_LONG_CODE + i,
			};
		if (rows[i].letter)
			*end++ = rows[i].letter;
		if (rows[i].letter && rows[i].value)
			*end++ = ':';
	}
	return tables;
}

static const struct option_row *find_row(int code)
{
	for (int i = 0; i < (int)ARRAY_LEN(rows); i++)
		if (code == FIRST_LONG_CODE + i || (code && code == rows[i].letter))
			return &rows[i];
	return NULL;
}

static int store(const struct option_row *row, const char *text, struct options *options,
		 struct error *err)
{
	void *member = (char *)options + row->offset;
	AUTO_FREE char *option =
		row->letter ? xasprintf("-%c", row->letter) : xasprintf("--%s", row->name);

	options->heap_given |= member == &options->collect.heap.mode;
	if (row->read)
		return row->read(option, text, member, err);
	if (row->adds)
		*(const char **)any_vec_push(member, sizeof(text)) = text;
	else if (row->value)
		*(const char **)member = text;
	else if (member == &options->render.format) /* --json, named for its value */
		options->render.format = row->name;
	else
		*(bool *)member = true;
	return 0;
}

/* `word` is the argument that getopt has just read from. */
static int apply(int code, const char *word, unsigned int groups, struct options *options,
		 struct error *err)
{
	const struct option_row *row = find_row(code == '?' || code == ':' ? optopt : code);

	if (!row)
		return fail(err, ERROR_USAGE, "unknown option '%.80s'. See perfbpf --help.", word);
	if (!(row->group & groups))
		return fail(err, ERROR_USAGE,
			    "'%.80s' does not apply to this command. Leave it out.", word);
	if (code == '?')
		return fail(err, ERROR_USAGE, "--%s takes no value.", row->name);
	if (row->value && (code == ':' || !*optarg || strcmp(optarg, "--") == 0))
		return fail(err, ERROR_USAGE, "'%.80s' needs a value: %s.", word, row->value);
	return store(row, optarg, options, err);
}

int options_parse(int argc, char **argv, unsigned int groups, struct options *options,
		  struct error *err)
{
	*options = (struct options){ .collect.cpu.sample_hz = DEFAULT_SAMPLE_HZ,
				     .collect.heap.mode = HEAP_MODE_SAMPLED,
				     .collect.heap.overhead = DEFAULT_HEAP_OVERHEAD,
				     .gate.tolerance = NAN,
				     .duration_s = NAN };
	optind = 0; /* makes getopt start afresh */
	for (int at = 1; at < argc; at = optind) {
		struct getopt_tables tables = make_getopt_tables(groups, argv[at]);
		int code;

		if (strcmp(argv[at], "--") == 0) {
			options->rest = &argv[at + 1];
			break;
		}
		code = getopt_long(argc, argv, tables.letters, tables.names, NULL);
		if (code == OPERAND)
			*vec_push(&options->operands) = optarg;
		else if (apply(code, argv[at], groups, options, err) < 0)
			return -1;
	}
	return 0;
}

void options_free(struct options *options)
{
	vec_free(&options->collect.target.pids);
	vec_free(&options->gate.budgets);
	vec_free(&options->gate.files);
	vec_free(&options->operands);
}

static void print_row(FILE *out, const struct option_row *row)
{
	int column = row->letter ? fprintf(out, "  -%c, ", row->letter) : fprintf(out, "      ");

	column += fprintf(out, "--%s %s", row->name, row->value ? row->value : "");
	for (const char *line = row->help; *line; column = 0) {
		size_t left = strlen(line);
		const char *space = left > HELP_WIDTH ? memrchr(line, ' ', HELP_WIDTH + 1) : NULL;
		int length = (int)(space ? (size_t)(space - line) : left);

		fprintf(out, "%*s%.*s\n", HELP_COLUMN - column, "", length, line);
		line += line[length] ? length + 1 : length;
	}
}

void options_print_help(FILE *out, unsigned int groups)
{
	for (size_t i = 0; i < ARRAY_LEN(rows); i++)
		if (rows[i].group & groups)
			print_row(out, &rows[i]);
}
