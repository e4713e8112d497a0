/* Debian's redis-server is a link to redis-check-rdb, and a mapping names only the latter. */
#pragma once

#include "binary/module.h"

/* The names under which processes run. */
typedef VEC(char *) run_name_list;

/* Adds the name that the kernel has for a process and, if it still lives, its first argument. */
void run_names_add(run_name_list *names, pid_t pid, const char *kernel_name);
void run_names_free(run_name_list *names);
/*
 * The path of the link by which the module was run, for the caller to free. NULL if there is none,
 * or if it was run under several names, as busybox is.
 */
char *module_run_path(const struct module *module, const run_name_list *names);
