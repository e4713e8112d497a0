/* The parts that text views are made of. */
#pragma once

#include "render/text/page.h"

#define SUMMARY_FUNCTIONS 3
#define FUNCTION_COLUMNS 44

/* "Lock contention in put", for the caller to free. */
char *finding_headline(const struct finding *finding);
/* The top findings, a line each. */
void section_findings(const struct page *page);
/* Every group and process. */
void section_processes(const struct page *page);
/* The rates of the hardware's counters. Returns whether any is known. */
bool section_rates(const struct page *page);
/* X, R, D, N, U and the ceiling. */
void section_laws(const struct page *page);
/* The last two of those. */
void section_capacity(const struct page *page);

/* Up to `most` rows with requests; returns how many there are. `whole` adds CPU and errors. */
size_t section_endpoints(const struct page *page, size_t most, bool whole);
void section_upstreams(const struct page *page, const struct endpoint *endpoint, size_t most);
/* Why requests have no name, for each reason that has that share of them. */
void section_nameless(const struct page *page, double least_share);
/* Of a profile that is narrowed to the slow requests. */
void section_contrasts(const struct page *page);

/* In place of the laws, for the whole machine: the top groups and processes. */
void section_ranking(const struct page *page);
/* The top `max` functions, up to SUMMARY_FUNCTIONS. */
void section_functions(const struct page *page, size_t max);
/* The share of whole stacks. */
void section_stacks(const struct page *page);
/* Caveats, notes and lost data, for the views that have no checks. */
void section_remarks(const struct page *page);
/* How far to trust the rest: caveats, notes, checks, lost data and perfbpf's own cost. */
void section_reliability(const struct page *page);
/* The last three of those, in a line or two. */
void section_trust(const struct page *page);
void section_next(const struct page *page);

/* Each of these needs a job that was seen. */
void section_phases(const struct page *page);
void section_chain(const struct page *page);
void section_costliest(const struct page *page);
void section_program_table(const struct page *page);
/* Of a profile that has intervals. Its stalls stand among them. */
void section_intervals(const struct page *page);

/* The critical paths of the mean request and of the slowest 1%. */
void section_paths(const struct page *page);
void section_slowest(const struct page *page);

/* Each of these prints nothing if the profile has nothing for it. */
/* The processes that have most of a job's chain. */
void section_longest_steps(const struct page *page);
void section_programs(const struct page *page);
void section_backlog(const struct page *page);
void section_stalls(const struct page *page);
void section_request_time(const struct page *page);
void section_top_wait(const struct page *page);
void section_threads(const struct page *page);
void section_ports(const struct page *page);
void section_busiest(const struct page *page);
void section_syscalls(const struct page *page);
void section_caveats(const struct page *page);
void section_notes(const struct page *page);
void section_failed_checks(const struct page *page);
void section_doctor_step(const struct page *page);
void section_alerts(const struct page *page);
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
/* False if there is none, and nothing was printed. */
bool section_fragmentation(const struct page *page);
void section_leak(const struct page *page, const struct heap_site *site);
