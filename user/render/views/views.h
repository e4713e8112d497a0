/* The table of views. The help, the manual page and the completions list them from it. */
#pragma once

#include "render/sections/sections.h"
#include "render/stacks/weighted.h"

/* Its name, whose text view_NAME() writes, and its stacks for folded and pprof, if it has any. */
/* clang-format off */
#define VIEWS(VIEW) \
	VIEW(summary, NULL) \
	VIEW(details, NULL) \
	VIEW(endpoints, NULL) \
	VIEW(timeline, NULL) \
	VIEW(stalls, NULL) \
	VIEW(cpu, &cpu_source) \
	VIEW(offcpu, &offcpu_source) \
	VIEW(wall, &wall_source) \
	VIEW(syscalls, NULL) \
	VIEW(heap, &heap_source) \
	VIEW(live, &live_source) \
	VIEW(processes, NULL) \
	VIEW(counters, NULL)
/* clang-format on */

#define DECLARE_VIEW(name, stacks) void view_##name(const struct page *page);
VIEWS(DECLARE_VIEW)
