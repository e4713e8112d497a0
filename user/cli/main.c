#include <string.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/version.h"
#include "collect/kernel/privileges.h"
#include "util/alloc.h"
#include "util/descriptors.h"

struct command {
	const char *name;
	int (*run)(struct options *options, struct error *err);
	unsigned int groups;
	bool reads_files; /* so the words after "--" are files too, and no command */
	const char *usage, *purpose;
};

/* The first is the default. */
static const struct command commands[] = {
	{
		.name = "profile",
		.run = command_profile,
		.groups = OPTIONS_TARGET | OPTIONS_COLLECT | OPTIONS_RENDER | OPTIONS_VIEW |
			  OPTIONS_BUDGETS | OPTIONS_BASELINE | OPTIONS_INTERVAL,
		.usage = "  sudo perfbpf -p PID [OPTIONS]\n"
			 "  sudo perfbpf --cgroup PATH | --container ID | --unit NAME | -a "
			 "[OPTIONS]\n"
			 "  sudo perfbpf [OPTIONS] -- COMMAND [ARGS...]\n",
		.purpose =
			"Measures whether a program is busy or blocked, and what a request costs.",
	},
	{
		.name = "report",
		.run = command_report,
		.reads_files = true,
		.groups = OPTIONS_RENDER | OPTIONS_VIEW | OPTIONS_SOURCE,
		.usage = "  perfbpf report FILE [OPTIONS]\n",
		.purpose =
			"Shows a profile that was saved with -o. FILE may be gzipped; - is stdin.",
	},
	{
		.name = "doctor",
		.run = command_doctor,
		.reads_files = true,
		.groups = OPTIONS_RENDER | OPTIONS_SOURCE,
		.usage = "  perfbpf doctor FILE [--json] [OPTIONS]\n",
		.purpose = "Ranks what to fix in a saved profile, with the line and what to try.",
	},
	{
		.name = "diff",
		.run = command_diff,
		.reads_files = true,
		.groups = OPTIONS_RENDER,
		.usage = "  perfbpf diff BEFORE AFTER [--format text|json|html]\n",
		.purpose = "Shows what changed between two saved profiles, and what is only noise.",
	},
	{
		.name = "curve",
		.run = command_curve,
		.reads_files = true,
		.groups = OPTIONS_RENDER,
		.usage = "  perfbpf curve FILE... [--format text|json|html]\n",
		.purpose = "Plots response time against throughput, with the knee and the ceiling.",
	},
	{
		.name = "check",
		.run = command_check,
		.reads_files = true,
		.groups = OPTIONS_RENDER | OPTIONS_BUDGETS | OPTIONS_BASELINE,
		.usage = "  perfbpf check FILE --budget EXPR... [--budgets FILE] [--baseline "
			 "FILE]\n",
		.purpose = "Holds a saved profile to budgets, or to an earlier profile.",
	},
	{
		.name = "serve",
		.run = command_serve,
		.groups = OPTIONS_TARGET | OPTIONS_SERVE | OPTIONS_BUDGETS,
		.usage = "  sudo perfbpf serve [TARGET] [--listen ADDR:PORT]\n",
		.purpose = "Serves metrics to Prometheus, for ever. The default target is -a.",
	},
	{
		.name = "top",
		.run = command_top,
		.groups = OPTIONS_TARGET | OPTIONS_INTERVAL,
		.usage = "  sudo perfbpf top [TARGET] [-i DURATION]\n",
		.purpose = "Shows processes and containers live, all by default. ? lists the keys.",
	},
	{
		.name = "features",
		.run = command_features,
		.groups = OPTIONS_RENDER | OPTIONS_FEATURES,
		.usage = "  sudo perfbpf features [-p PID] [--json] [--require]\n",
		.purpose = "Tries what perfbpf needs of the kernel, and says what fails and why.",
	},
};

static void print_help(const struct command *command)
{
	printf("%s\n\nUsage:\n", command->purpose);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (command == &commands[0] || command == &commands[i])
			fputs(commands[i].usage, stdout);
	puts("\nOptions:");
	options_print_help(stdout, command->groups | OPTIONS_GENERAL);
	puts("\nExit status: 0 done, 1 a budget is broken, 2 wrong usage, a budget that was not\n"
	     "measured or a file that cannot be read or written, 3 cannot profile. After\n"
	     "-- COMMAND, the command's own if it fails.");
}

static int run(const struct command *command, struct options *options, struct error *err)
{
	options->render.terminal = isatty(STDOUT_FILENO);
	for (char **word = options->rest; command->reads_files && word && *word; word++)
		*vec_push(&options->operands) = *word;
	/* A command that is launched keeps the limit that it was given. */
	if (!options->rest)
		descriptors_raise_limit();
	if (options->help)
		print_help(command);
	else if (options->version)
		puts("perfbpf " VERSION);
	else
		return command->run(options, err);
	return console_flush(err);
}

int main(int argc, char **argv)
{
	const struct command *named =
		argc > 1 ? array_find(each, commands, strcmp(argv[1], each->name) == 0) : NULL;
	const struct command *command = named ? named : &commands[0];
	int skipped = named ? 1 : 0;
	struct options options = { 0 };
	struct error err = { 0 };
	int status = console_open(&err);

	if (status == 0)
		status = privileges_restrict(&err);
	if (status == 0)
		status = options_parse(argc - skipped, argv + skipped,
				       command->groups | OPTIONS_GENERAL, &options, &err);
	if (status == 0)
		status = run(command, &options, &err);
	options_free(&options);
	if (status >= 0)
		return status;
	console_say("%s", err.text);
	return (int)err.kind;
}
