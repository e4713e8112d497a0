/* Parts of a time, named by their cause and drawn as bars. */
#pragma once

#include "render/text/page.h"

#define CAUSE_COLUMNS 40

const char *label_of_phase(int phase);
/* "lock table_lock in update", "disk appendonly.aof in flush". */
struct figure label_of_wait(const struct wait *wait);
struct figure label_of_part(const struct profile *profile, const struct path_part *part);
/* "name (file.c:12)", or the name alone. */
struct figure label_of_site(const char *function, const char *file, int64_t line);

void print_bar(const struct page *page, const char *label, const char *cause, double ms,
	       double share);
