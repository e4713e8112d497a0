/* Which language runtimes perfbpf can read here, and which of them some processes run. */
#pragma once

#include "collect/settings.h"
#include "profile/results/feature.h"

void features_list_runtimes(struct feature_report *report, const pid_list *pids);
