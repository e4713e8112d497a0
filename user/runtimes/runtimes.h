/* The table of runtimes, and the questions that are put to all of its rows. */
#pragma once

#include "runtimes/runtime.h"

/* It ends with NULL. Where two could answer, the first does. */
extern const struct runtime *const runtimes[];
/* For module_create(). */
extern const struct runtime_hooks runtime_hooks;

#define runtimes_for_each(each)                                                                    \
	for (const struct runtime *const *each##_row = runtimes, *each; ((each) = *each##_row);    \
	     each##_row++)

/* Each is NULL if there is none. */
const struct runtime *runtime_of_thread(const struct thread_totals *thread);
const struct runtime *runtime_of_language(enum language language);
/* Whether its reader works on this kind of machine. */
bool runtime_is_readable(const struct runtime *runtime);
