/* The command line that has a child profile what serve watches, or a part of it. */
#pragma once

#include "collect/collect.h"
#include "serve/job/job.h"

typedef VEC(pid_t) pid_list;

/* The options that say how to measure. */
void target_words_settings(const struct collect_options *options, word_list *words);
/* Adds -p for those of `pids` that still run. */
int target_words_pids(const pid_list *pids, bool no_children, word_list *words, struct error *err);
/* The whole target. `members` are its processes of late: those named with -p may have gone. */
int target_words_whole(const struct collect_options *options, const pid_list *members,
		       word_list *words, struct error *err);
