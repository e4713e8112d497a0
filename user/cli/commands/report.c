/* perfbpf report FILE. */
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/console.h"
#include "profile/file/load.h"

int command_report(struct options *options, struct error *err)
{
	struct profile profile = { 0 };
	const char *path;
	int result;

	if (options->operands.len != 1)
		return fail(err, ERROR_USAGE,
			    "report takes one saved profile: perfbpf report FILE.");
	path = options->operands.items[0];
	if (render_check(&options->render, err) < 0 || sources_check(&options->source, err) < 0 ||
	    profile_load(path, &profile, err) < 0)
		return -1;

	options->render.file = strcmp(path, "-") == 0 ? NULL : path;
	console_survive_write_errors();
	result = sources_map(&profile, &options->source, err);
	if (result == 0)
		result = console_report(&profile, options->render, err);
	profile_free(&profile);
	return result;
}
