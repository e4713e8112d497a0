/* Readers for the options whose values need checking or converting. */
#pragma once

#include "util/error.h"

/* Stores what `text` says in `value`. `option` is for errors: "-d" or "--heap". */
typedef int value_reader(const char *option, const char *text, void *value, struct error *err);

value_reader read_duration, read_grace, read_interval, read_period; /* double, in seconds */
value_reader read_share, read_tolerance;			    /* double, from a percentage */
value_reader read_timing, read_syscalls, read_endpoints, read_heap; /* the enum of those modes */
value_reader read_pids;						    /* pid_list */
value_reader read_frequency;					    /* unsigned int */
value_reader read_size;						    /* int64_t, in bytes */
