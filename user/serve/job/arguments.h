/* The command line that has a child profile what serve or top monitors, or a part of it. */
#pragma once

#include "collect/collect.h"
#include "serve/job/job.h"

/* The options that say how to measure. */
void arguments_add_settings(const struct collect_options *options, string_list *arguments);
/* Adds -p for those of `pids` that still run. */
int arguments_add_pids(const pid_list *pids, bool no_children, string_list *arguments,
		       struct error *err);
/* The whole target. `members` are its processes of late: those named with -p may have gone. */
int arguments_add_target(const struct target_settings *target, const pid_list *members,
			 string_list *arguments, struct error *err);
