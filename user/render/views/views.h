/* The text views, and the summary's parts. */
#pragma once

#include "render/text/page.h"

#define SUMMARY_FUNCTIONS 3

void view_summary(const struct page *page);
void view_cpu(const struct page *page);
void view_offcpu(const struct page *page);
void view_wall(const struct page *page);
void view_syscalls(const struct page *page);
void view_heap(const struct page *page);
void view_live(const struct page *page);
void view_processes(const struct page *page);
void view_counters(const struct page *page);

/* Where the time goes: by state, port, process, thread and syscall. */
void summary_breakdown(const struct page *page, size_t finding_lines);
/* In place of the laws and the breakdown, for the whole machine: the top groups and processes. */
void summary_ranking(const struct page *page);
/* The top `max` functions, up to SUMMARY_FUNCTIONS, and the share of whole stacks. */
void summary_functions(const struct page *page, size_t max);
/* Caveats, notes and lost data, for the views that have no checks. */
void summary_remarks(const struct page *page);
/* How far to trust the rest: caveats, notes, checks, lost data and perfbpf's own cost. */
void summary_trust(const struct page *page);

/* The critical paths of the mean request and of the slowest 1%. */
void offcpu_paths(const struct page *page);
void offcpu_slowest(const struct page *page);

/* Each of these prints nothing if the profile has nothing for it. */
void summary_memory(const struct page *page);
/* The top leak, or else the top sites. */
void summary_heap(const struct page *page);
void summary_pauses(const struct page *page);
void summary_counters(const struct page *page);
/* The limits that are close, or else the use of each. */
void summary_budgets(const struct page *page);
void budgets_table(const struct page *page);
void pauses_table(const struct page *page);

/* All allocations, or why they were not counted. */
void heap_totals(const struct page *page);
void live_leak(const struct page *page, const struct heap_site *site);
