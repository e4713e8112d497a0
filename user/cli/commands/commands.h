/* One file for each. They return the exit status, or -1 with `err` filled. */
#pragma once

#include "cli/options.h"

int command_check(struct options *options, struct error *err);
int command_curve(struct options *options, struct error *err);
int command_diff(struct options *options, struct error *err);
int command_doctor(struct options *options, struct error *err);
int command_features(struct options *options, struct error *err);
int command_profile(struct options *options, struct error *err);
int command_report(struct options *options, struct error *err);
int command_top(struct options *options, struct error *err);
int command_serve(struct options *options, struct error *err);
