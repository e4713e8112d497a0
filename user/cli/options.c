#include "cli/options.h"

#include <getopt.h>
#include <math.h>
#include <string.h>

#include "cli/values.h"
#include "util/alloc.h"

#define DEFAULT_SAMPLE_HZ 99
#define OPERAND 1	      /* what getopt returns for one when its letters start with '-' */
#define FIRST_LONG_CODE 0x100 /* plus the row */

struct option_row {
	enum option_group group;
	char letter;
	const char *name;
	const char *value; /* its name in the help; NULL if the option takes none */
	option_setter *set;
	size_t offset; /* without a setter: of the text or the flag in struct options */
	const char *help;
};

#define CALL(setter) setter, 0
#define KEEP(member) NULL, offsetof(struct options, member)

/* clang-format off */
static const struct option_row rows[] = {
	{ OPTIONS_TARGET, 'p', "pid", "PID[,PID...]", CALL(set_pids),
	  "these processes and their descendants; may be repeated" },
	{ OPTIONS_TARGET, 0, "cgroup", "PATH", KEEP(collect.cgroup),
	  "this cgroup and those below it, with or without the\n"
	  "mount point" },
	{ OPTIONS_TARGET, 0, "container", "ID", KEEP(collect.container),
	  "this container: its id or a prefix, its name, or a pod" },
	{ OPTIONS_TARGET, 0, "unit", "NAME", KEEP(collect.unit), "this systemd unit" },
	{ OPTIONS_TARGET, 'a', "all", NULL, KEEP(collect.all),
	  "every process, grouped by container or unit; --heap\n"
	  "and --pauses default to off" },
	{ OPTIONS_TARGET, 0, "no-children", NULL, KEEP(collect.no_children),
	  "leave out the target's descendants" },
	{ OPTIONS_COLLECT, 'd', "duration", "DURATION", CALL(set_duration),
	  "10, 2.5, 500ms, 5m; 0 is until Ctrl-C or the target's\n"
	  "exit (default: 10, and 0 for a command)" },
	{ OPTIONS_INTERVAL, 'i', "interval", "DURATION", CALL(set_interval),
	  "print a line this often, 100ms or more; for top, the\n"
	  "time between refreshes (default: 2)" },
	{ OPTIONS_COLLECT, 'F', "frequency", "HZ", CALL(set_frequency),
	  "CPU samples a second, 1 to 10000 (default: 99)" },
	{ OPTIONS_COLLECT, 0, "event", "NAME", KEEP(collect.event),
	  "sample stacks by a counter, not by time: cycles,\n"
	  "cache-misses, branch-misses, page-faults, ..." },
	{ OPTIONS_COLLECT, 0, "syscalls", "MODE", CALL(set_syscalls),
	  "off, sampled or exact (default: exact for a command,\n"
	  "and for -p as long as that is cheap)" },
	{ OPTIONS_TARGET, 0, "timing", "MODE", CALL(set_timing),
	  "sampled times only some requests where they are very\n"
	  "cheap, and counts all; exact (default for a command)" },
	{ OPTIONS_COLLECT, 0, "heap", "MODE", CALL(set_heap),
	  "off, sampled (default), exact, or live to find leaks;\n"
	  "exact and live slow a target that allocates often" },
	{ OPTIONS_COLLECT, 0, "heap-budget", "PERCENT", CALL(set_heap_budget),
	  "what --heap sampled may add to the target's CPU\n"
	  "(default: 0.25)" },
	{ OPTIONS_COLLECT, 0, "max-overhead", "PERCENT", CALL(set_max_overhead),
	  "thin syscalls, heap and stack samples as far as it\n"
	  "takes to add no more to the target's CPU" },
	{ OPTIONS_COLLECT, 0, "memory-limit", "SIZE", CALL(set_memory_limit),
	  "for the forecast: 512M, 1.5G or bytes (default: the\n"
	  "cgroup's limit, else the machine's memory)" },
	{ OPTIONS_COLLECT, 0, "pauses", "MARKERS", KEEP(collect.pauses),
	  "off, or usdt:[FILE:]PROVIDER:START,DONE (default:\n"
	  "the collectors of Python and the JVM)" },
	{ OPTIONS_TARGET, 0, "request", "MARKER", KEEP(collect.request),
	  "what a request is, when sockets don't tell:\n"
	  "uprobe:[FILE:]FUNCTION, syscall:NAME or\n"
	  "usdt:[FILE:]PROVIDER:START,DONE" },
	{ OPTIONS_COLLECT, 'o', "output", "FILE", CALL(set_output),
	  "also save the profile; gzipped if FILE ends in .gz" },
	{ OPTIONS_COLLECT, 0, "note", "TEXT", KEEP(note),
	  "a sentence for the reader, kept in the profile" },
	{ OPTIONS_TARGET, 'v', "verbose", NULL, KEEP(collect.verbose),
	  "show libbpf's messages on stderr" },
	{ OPTIONS_RENDER, 0, "format", "FORMAT", KEEP(render.format),
	  "text (default) or json; html for a profile, a diff or\n"
	  "a curve; folded or pprof for a profile" },
	{ OPTIONS_RENDER, 0, "json", NULL, CALL(set_json), "short for --format json" },
	{ OPTIONS_VIEW, 0, "view", "VIEW", KEEP(render.view),
	  "summary, cpu, offcpu, wall, syscalls, heap, live,\n"
	  "processes or counters (default: summary, and cpu\n"
	  "for folded and pprof)" },
	{ OPTIONS_SOURCE, 0, "source-dir", "DIR", KEEP(source.folder),
	  "read source files from this tree only, if they moved" },
	{ OPTIONS_SOURCE, 0, "line-marker", "PREFIX", KEEP(source.marker),
	  "map generated code by its comments: CLR for // CLR:42" },
	{ OPTIONS_SOURCE, 0, "original", "FILE", KEEP(source.original),
	  "the file whose lines those comments name" },
	{ OPTIONS_BUDGETS, 0, "budget", "EXPR", CALL(set_budget),
	  "'KEY<VALUE' or 'KEY>VALUE', where KEY is a JSON path:\n"
	  "'requests.demand_ms<2'; may be repeated" },
	{ OPTIONS_BUDGETS, 0, "budgets", "FILE", CALL(set_budgets),
	  "one budget on each line; # starts a comment" },
	{ OPTIONS_BASELINE, 0, "baseline", "FILE", KEEP(gate.baseline),
	  "an earlier profile, to compare CPU per request,\n"
	  "allocations, syscalls and instructions with" },
	{ OPTIONS_BASELINE, 0, "tolerance", "PERCENT", CALL(set_tolerance),
	  "how much each of those may grow (default: 10%)" },
	{ OPTIONS_SERVE, 0, "listen", "ADDR:PORT", KEEP(serve.listen),
	  "where to answer; :PORT is loopback, and port 0 a free\n"
	  "one (default: 127.0.0.1:9477)" },
	{ OPTIONS_SERVE, 0, "grace", "DURATION", CALL(set_grace),
	  "how long a dead service keeps its series (default: 5m)" },
	{ OPTIONS_SERVE, 0, "record", "DIR", KEEP(serve.record.folder),
	  "save a profile there of a service that breaks a budget,\n"
	  "or stays over 80% of one" },
	{ OPTIONS_SERVE, 0, "record-duration", "TIME", CALL(set_record_duration),
	  "the length of a recording (default: 10s)" },
	{ OPTIONS_SERVE, 0, "record-after", "TIME", CALL(set_record_after),
	  "how long over 80% before one is made (default: 30s)" },
	{ OPTIONS_SERVE, 0, "record-every", "TIME", CALL(set_record_every),
	  "least time between those of a service (default: 15m)" },
	{ OPTIONS_SERVE, 0, "record-gap", "TIME", CALL(set_record_gap),
	  "least time between any two (default: 1m)" },
	{ OPTIONS_SERVE, 0, "record-size", "SIZE", CALL(set_record_size),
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
	if (row->set)
		return row->set(options, optarg, err);
	if (row->value)
		*(const char **)((char *)options + row->offset) = optarg;
	else
		*((bool *)options + row->offset) = true;
	return 0;
}

int options_parse(int argc, char **argv, unsigned int groups, struct options *options,
		  struct error *err)
{
	*options = (struct options){ .collect.sample_hz = DEFAULT_SAMPLE_HZ,
				     .collect.heap = HEAP_MODE_SAMPLED,
				     .collect.heap_budget = DEFAULT_HEAP_BUDGET,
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
	vec_free(&options->collect.pids);
	vec_free(&options->gate.budgets);
	vec_free(&options->gate.files);
	vec_free(&options->operands);
}

static void print_row(FILE *out, const struct option_row *row)
{
	enum {
		HELP_COLUMN = 29
	};
	int column = row->letter ? fprintf(out, "  -%c, ", row->letter) : fprintf(out, "      ");

	column += fprintf(out, "--%s %s", row->name, row->value ? row->value : "");
	for (const char *line = row->help; *line; column = 0) {
		int length = (int)strcspn(line, "\n");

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
