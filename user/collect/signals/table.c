/* The signals, in the order in which they run. Each may read what those above have filled in. */
#include "collect/signals/table.h"

#include <stddef.h>

extern const struct signal snapshots_signal, requests_signal, syscalls_signal, counters_signal,
	threads_signal, timeline_signal, resident_signal, memory_signal, limits_signal,
	offcpu_signal, cpu_signal, survey_signal, stalls_signal, loops_signal, polling_signal,
	heap_signal, gc_signal, own_stalls_signal, runtimes_signal, endpoints_signal, tls_signal,
	job_signal;

#define SETTINGS(member)                                                                           \
	.has_settings = true, .settings_offset = offsetof(struct collect_options, member)

const struct signal_row signal_table[] = {
	{ .signal = &snapshots_signal, .in_census = true },
	{ .signal = &requests_signal, SETTINGS(requests), .in_totals = true },
	{ .signal = &tls_signal, SETTINGS(requests), .in_totals = true },
	{ .signal = &syscalls_signal, SETTINGS(syscalls) },
	/* They count from their start, so no slow start may follow. */
	{ .signal = &counters_signal },
	{ .signal = &threads_signal, .in_totals = true },
	{ .signal = &timeline_signal },
	{ .signal = &job_signal },
	{ .signal = &resident_signal, .in_totals = true },
	/* Before the slow first steps below, which a brief command might not outlive. */
	{ .signal = &memory_signal, SETTINGS(memory_limit_bytes) },
	{ .signal = &limits_signal },
	{ .signal = &endpoints_signal, SETTINGS(requests), .in_totals = true },
	{ .signal = &offcpu_signal },
	{ .signal = &cpu_signal, SETTINGS(cpu) },
	{ .signal = &survey_signal, .in_totals = true },
	{ .signal = &stalls_signal },
	{ .signal = &loops_signal },
	{ .signal = &polling_signal },
	{ .signal = &heap_signal, SETTINGS(heap), .in_census = true },
	{ .signal = &gc_signal, SETTINGS(pauses) },
	{ .signal = &own_stalls_signal },
	{ .signal = &runtimes_signal },
	{ 0 },
};
