#include "cli/target_options.h"

#include <limits.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "util/alloc.h"
#include "util/parse.h"

/* A fresh chroot has none, and every target would seem to have no name, threads or code. */
static int check_proc(struct error *err)
{
	struct statfs filesystem;

	if (statfs("/proc", &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC)
		return 0;
	return fail(err, ERROR_CANNOT_PROFILE,
		    "cannot see any process: /proc is not mounted. Run: mount -t proc proc /proc");
}

static int check_one_target(const struct options *options, struct error *err)
{
	const struct target_settings *target = &options->collect.target;
	const struct {
		bool given, has_descendants;
		const char *usage;
	} kinds[] = {
		{ target->pids.len > 0, true, "-p PID" },
		{ target->cgroup != NULL, false, "--cgroup PATH" },
		{ target->container != NULL, false, "--container ID" },
		{ target->unit != NULL, false, "--unit NAME" },
		{ target->all, false, "-a" },
		{ options->rest != NULL, true, "-- COMMAND" },
	}, *chosen = NULL;

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		if (kinds[i].given && chosen)
			return fail(err, ERROR_USAGE, "two targets. Give %s or %s, not both.",
				    chosen->usage, kinds[i].usage);
		if (kinds[i].given)
			chosen = &kinds[i];
	}
	if (!chosen)
		return fail(err, ERROR_USAGE,
			    "nothing to profile. Give -p PID or -- COMMAND; see perfbpf --help.");
	if (target->no_children && !chosen->has_descendants)
		return fail(err, ERROR_USAGE, "--no-children does not apply to %s. Leave it out.",
			    chosen->usage);
	return check_proc(err);
}

/* It is not taken as one: in other tools, a number after the options is the duration. */
static int check_stray_pid(const struct options *options, struct error *err)
{
	uint64_t pid;

	if (!options->operands.len || !options->collect.target.pids.len ||
	    !parse_integer(options->operands.items[0], INT_MAX, &pid))
		return 0;
	return fail(err, ERROR_USAGE,
		    "unexpected '%s'. Several PIDs need commas or quotes: -p \"$(pgrep NAME)\".",
		    options->operands.items[0]);
}

int target_options_check(const struct options *options, struct error *err)
{
	if (check_stray_pid(options, err) < 0)
		return -1;
	if (options->operands.len)
		return fail(err, ERROR_USAGE,
			    "unexpected '%.80s'. Put a PID after -p, or a program after --; "
			    "see perfbpf --help.",
			    options->operands.items[0]);
	if (options->rest && !options->rest[0])
		return fail(err, ERROR_USAGE, "no command after --. Name the program to run.");
	return check_one_target(options, err);
}

int target_options_or_all(struct options *options, struct error *err)
{
	struct target_settings *target = &options->collect.target;

	if (check_stray_pid(options, err) < 0)
		return -1;
	if (options->operands.len)
		return fail(err, ERROR_USAGE, "unexpected '%.80s'. Put a PID after -p.",
			    options->operands.items[0]);
	if (options->rest)
		return fail(err, ERROR_USAGE,
			    "this command starts no program. Start it yourself, and give -p PID.");
	if (!target->pids.len && !target->cgroup && !target->container && !target->unit)
		target->all = true;
	return check_one_target(options, err);
}
