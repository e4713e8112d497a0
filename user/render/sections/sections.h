/* The parts that text views are made of. */
#pragma once

#include "render/text/page.h"

#define SUMMARY_FUNCTIONS 3
#define FUNCTION_COLUMNS 44

/* "Lock contention in put", for the caller to free. */
char *finding_headline(const struct finding *finding);
/* The top findings, a line each. Returns how many. */
size_t section_findings(const struct page *page);
/* Every group and process. */
void section_processes(const struct page *page);
/* The rates of the hardware's counters. Returns whether any is known. */
bool section_rates(const struct page *page);
/* Where the time goes: by state, port, process, thread and syscall. */
void section_breakdown(const struct page *page, size_t finding_lines);
/* In place of the laws and the breakdown, for the whole machine: the top groups and processes. */
void section_ranking(const struct page *page);
/* The top `max` functions, up to SUMMARY_FUNCTIONS, and the share of whole stacks. */
void section_functions(const struct page *page, size_t max);
/* Caveats, notes and lost data, for the views that have no checks. */
void section_remarks(const struct page *page);
/* How far to trust the rest: caveats, notes, checks, lost data and perfbpf's own cost. */
void section_reliability(const struct page *page);

/* The critical paths of the mean request and of the slowest 1%. */
void section_paths(const struct page *page);
void section_slowest(const struct page *page);

/* Each of these prints nothing if the profile has nothing for it. */
void section_memory(const struct page *page);
/* The top leak, or else the top sites. */
void section_allocations(const struct page *page);
void section_pauses(const struct page *page);
void section_counters(const struct page *page);
/* The limits that are close, or else the use of each. */
void section_limits(const struct page *page);
void section_limit_table(const struct page *page);
void section_pause_table(const struct page *page);

/* All allocations, or why they were not counted. */
void section_heap_totals(const struct page *page);
void section_leak(const struct page *page, const struct heap_site *site);
