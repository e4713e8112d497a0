/* Checks that the options name exactly one target. */
#pragma once

#include "cli/options.h"

int target_options_check(const struct options *options, struct error *err);
/* For a command that monitors what already runs: no target means -a, and -- COMMAND is refused. */
int target_options_or_all(struct options *options, struct error *err);
