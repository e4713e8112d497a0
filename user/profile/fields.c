#include "profile/fields.h"

#include "profile/interval_line.h"
#include "profile/model.h"
#include "profile/shape_table.h"

/* clang-format off */

#define TYPE_OF(member) __typeof__(((struct profile *)NULL)->member)

static const struct shape timestamp =
	{ .kind = SHAPE_REAL, .size = sizeof(double), .timestamp = true };
static const struct shape ceiling_cause_or_null =
	{ .kind = SHAPE_ENUM, .size = sizeof(int), .names = ceiling_cause_names, .nullable = true };
static const struct shape by_reason =
	{ .kind = SHAPE_PHASES, .size = sizeof(double[WAIT_REASONS]) };
static const struct shape by_phase = { .kind = SHAPE_PHASES, .size = sizeof(double[PHASES]) };
static const struct shape by_phase_sparse =
	{ .kind = SHAPE_PHASES, .size = sizeof(double[PHASES]), .sparse = true };

#define SELF struct time_split
static const struct shape time_split = OBJECT(
	SCALARS(on_cpu_s, runnable_s, throttled_s, blocked_s, idle_s),
	ROW(blocked_by_s, by_reason),
);
#undef SELF

#define SELF struct cpu_use
static const struct shape cpu_use = OBJECT(
	SCALARS(seconds, cores, utilization),
);
#undef SELF

#define SELF struct distribution
static const struct shape distribution = OBJECT(
	SCALARS(mean, p50, p95, p99, max),
);
#undef SELF

#define SELF struct response_bucket
static const struct shape bucket = OBJECT(
	SCALARS(from_ms, to_ms, count, total_ms, max_ms),
	ROW(queued_ms, by_phase_sparse),
	ROW(served_ms, by_phase_sparse),
);
#undef SELF

#define SELF struct response_histogram
static const struct shape histogram = OBJECT(
	ROW(buckets, LIST(bucket)),
);
#undef SELF

#define SELF struct port
static const struct shape port = OBJECT(
	SCALARS(port, path, protocol, count, per_second),
	ROW(response_ms, distribution),
);
#undef SELF

#define SELF struct traffic
static const struct shape traffic = OBJECT(
	SCALARS(pipelined, multiplexed, tls_handshakes, unanswered_reads, unasked_writes),
	SCALARS(upstream_round_trips, cut_at_start, open_at_end, open_at_end_s),
);
#undef SELF

#define SELF struct caveat
static const struct shape caveat = OBJECT(
	SCALARS(id, text),
);
#undef SELF

#define SELF struct process_requests
static const struct shape process_requests = OBJECT_OR_NULL(
	SCALARS(count, per_second, demand_ms, in_flight),
	ROW(response_ms, distribution),
	ROW(split_ms, by_phase),
);
#undef SELF

#define SELF struct wait_part
static const struct shape wait_part = OBJECT(
	SCALARS(wait, from_ms, queued_ms, served_ms),
);
#undef SELF

#define SELF struct slow_request
static const struct shape slow_request = OBJECT(
	SCALARS(at_s, response_ms, pause_ms, peer),
	SCALARS(port, pid, tid),
	ROW(queued_ms, by_phase_sparse),
	ROW(served_ms, by_phase_sparse),
	ROW(waits, LIST(wait_part)),
);
#undef SELF

#define SELF struct path_part
static const struct shape path_part = OBJECT(
	ROW(kind, ENUM(phase)),
	SCALARS(wait, ms),
);
#undef SELF

#define SELF struct request_path
static const struct shape request_path = OBJECT(
	SCALARS(count, response_ms),
	ROW(cause, path_part),
	ROW(parts, LIST(path_part)),
);
#undef SELF

#define SELF TYPE_OF(requests.path)
static const struct shape request_paths = OBJECT(
	ROW(mean, request_path),
	ROW(tail, request_path),
);
#undef SELF

#define SELF struct requests
static const struct shape requests = OBJECT_OR_NULL(
	ROW(source, ENUM(request_source)),
	ROW(unit, ENUM(request_unit)),
	SCALARS(count, untimed, per_second, demand_ms, in_flight),
	ROW(response_ms, distribution),
	ROW(split_ms, by_phase),
	SCALARS(queued_ms),
	ROW(path, request_paths),
	ROW(histogram, histogram),
	ROW(waits, LIST(wait_part)),
	ROW(slowest, LIST(slow_request)),
	ROW(ports, LIST(port)),
	ROW(caveats, LIST(caveat)),
);
#undef SELF

#define SELF struct capacity
static const struct shape capacity = OBJECT(
	SCALARS(xmax, headroom, ceiling),
	ROW(limited_by, ceiling_cause_or_null),
	SCALARS(wait),
);
#undef SELF

#define SELF struct verdict
const struct shape verdict_shape = OBJECT(
	ROW(kind, ENUM(verdict_kind)),
	SCALARS(text),
);
#undef SELF

#define SELF struct check
static const struct shape check = OBJECT(
	SCALARS(name, ours, independent, ok, text),
);
#undef SELF

#define SELF struct evidence
static const struct shape evidence = OBJECT(
	SCALARS(hooks_cpu_s, kernel_cpu_s, cpu_samples, sample_hz, missed_switches, steal_s),
	SCALARS(in_flight_mean, in_flight_stddev, in_flight_samples, in_flight_offset_s),
);
#undef SELF

#define SELF struct top_function
static const struct shape top_function = OBJECT(
	SCALARS(function, module, self_share, kernel_share),
);
#undef SELF

#define SELF struct thread
static const struct shape thread = OBJECT(
	SCALARS(tid, name, count, serves),
	ROW(time, time_split),
	ROW(functions, LIST(top_function)),
);
#undef SELF

#define SELF TYPE_OF(processes.items->memory)
static const struct shape process_memory = OBJECT(
	SCALARS(rss_bytes, peak_bytes),
);
#undef SELF

#define SELF struct counters
static const struct shape counters = OBJECT(
	SCALARS(cycles, instructions, cache_references, cache_misses),
	SCALARS(l1d_loads, l1d_misses, branches, branch_misses, counted_share),
	SCALARS(page_faults, major_faults, context_switches, migrations),
	SCALARS(ipc, cache_miss_rate, l1d_miss_rate, branch_miss_rate, instructions_per_request),
);
#undef SELF

#define SELF struct resource_limit
static const struct shape resource_limit = OBJECT(
	ROW_AS("name", resource, ENUM(resource)),
	SCALARS(owner, used, limit, utilization, alert),
);
#undef SELF

#define SELF struct interval
static const struct shape interval = OBJECT(
	SCALARS(start_s, seconds),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
);
#undef SELF

#define SELF struct interval_line
const struct shape interval_line_shape = OBJECT(
	ROW(start_unix_s, timestamp),
	SCALARS(start_s, seconds),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict_shape),
	SCALARS(lost),
);
#undef SELF

#define SELF struct finding
static const struct shape finding = OBJECT(
	SCALARS(id, text, advice, function),
	SCALARS(file, line, cost, gain),
);
#undef SELF

#define SELF struct group
static const struct shape group = OBJECT(
	ROW(kind, ENUM(group_kind)),
	SCALARS(name, cgroup, processes),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict_shape),
);
#undef SELF

#define SELF struct process
static const struct shape process = OBJECT(
	SCALARS(pid, inner_pid, name, cgroup, group),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict_shape),
	ROW(counters, counters),
	ROW(functions, LIST(top_function)),
	ROW(memory, process_memory),
	ROW(threads, LIST(thread)),
);
#undef SELF

#define SELF struct syscall_total
static const struct shape syscall_total = OBJECT(
	SCALARS(name, count, errors, total_s),
	SCALARS(would_block, last_error, returned_zero, bytes),
);
#undef SELF

#define SELF struct frame
static const struct shape frame = OBJECT(
	SCALARS(function, file, line, module, inlined),
);
#undef SELF

#define SELF struct stack
static const struct shape stack = OBJECT(
	ROW(frames, LIST(count)),
	ROW(end, ENUM(stack_end)),
);
#undef SELF

#define SELF struct cpu_sample
static const struct shape cpu_sample = OBJECT(
	SCALARS(pid, tid, stack, count),
);
#undef SELF

#define SELF struct hot_line
static const struct shape hot_line = OBJECT(
	SCALARS(file, line, share),
);
#undef SELF

#define SELF struct caller
static const struct shape caller = OBJECT(
	SCALARS(function, file, line, share),
);
#undef SELF

#define SELF struct cpu_function
static const struct shape cpu_function = OBJECT(
	SCALARS(function, module, file, self_share, kernel_share),
	SCALARS(total_share, self_s, total_s, self_ms_per_request, total_ms_per_request),
	ROW(lines, LIST(hot_line)),
	ROW(callers, LIST(caller)),
	ROW(own_callers, LIST(caller)),
);
#undef SELF

#define SELF struct cpu_profile
static const struct shape cpu_profile = OBJECT(
	SCALARS(event, count, whole_share),
	ROW(functions, LIST(cpu_function)),
	ROW(samples, LIST(cpu_sample)),
);
#undef SELF

#define SELF struct waker
static const struct shape waker = OBJECT(
	SCALARS(pid, tid, name, function),
	SCALARS(file, line, in_target, share),
);
#undef SELF

#define SELF struct wait_stack
static const struct shape wait_stack = OBJECT(
	SCALARS(pid, tid, stack, count, seconds),
);
#undef SELF

#define SELF TYPE_OF(waits.items->behind)
static const struct shape behind = OBJECT(
	SCALARS(running, runnable, waiting, wait),
);
#undef SELF

#define SELF struct wait
static const struct shape wait = OBJECT(
	ROW(reason, ENUM(phase)),
	SCALARS(idle, seconds, count, p50_ms, p99_ms, max_ms),
	SCALARS(syscall, object, thread, function, file, line),
	ROW(wakers, LIST(waker)),
	ROW(behind, behind),
	SCALARS(hold_ms, ms_per_request, response_without_ms, root, chain),
	ROW(stacks, LIST(wait_stack)),
);
#undef SELF

#define SELF struct preemptor
static const struct shape preemptor = OBJECT(
	SCALARS(pid, name, in_target, share),
);
#undef SELF

#define SELF struct size_class
static const struct shape size_class = OBJECT(
	SCALARS(up_to_bytes, count, live_count, live_bytes),
);
#undef SELF

#define SELF struct heap_stack
static const struct shape heap_stack = OBJECT(
	SCALARS(pid, tid, stack, share),
);
#undef SELF

#define SELF struct heap_site
static const struct shape heap_site = OBJECT(
	SCALARS(function, file, line),
	SCALARS(count, bytes, count_error, bytes_error),
	SCALARS(count_share, bytes_share, per_request, bytes_per_request),
	SCALARS(live_count, live_bytes, peak_bytes, mean_age_s, oldest_age_s),
	ROW(live_bytes_over_time, LIST(count)),
	SCALARS(growth_bytes_per_s, leak),
	ROW(size_classes, LIST(size_class)),
	ROW(stacks, LIST(heap_stack)),
);
#undef SELF

#define SELF struct heap
static const struct shape heap = OBJECT(
	ROW(mode, ENUM(heap_mode)),
	SCALARS(allocator, count, bytes, count_error, bytes_error),
	SCALARS(observed, per_request, bytes_per_request, live_count, live_bytes),
	ROW(size_classes, LIST(size_class)),
	ROW(sites, LIST(heap_site)),
	ROW(mmaps, LIST(heap_site)),
	ROW(leaks, LIST(count)),
);
#undef SELF

#define SELF struct memory_sample
static const struct shape memory_sample = OBJECT(
	SCALARS(at_s, rss_bytes),
);
#undef SELF

#define SELF struct memory
static const struct shape memory = OBJECT(
	SCALARS(rss_bytes, peak_bytes, limit_bytes),
	ROW(limit_source, ENUM(limit_source)),
	SCALARS(trend_mb_per_hour, hours_to_limit),
	ROW(samples, LIST(memory_sample)),
);
#undef SELF

#define SELF struct pause_kind
static const struct shape pause_kind = OBJECT(
	SCALARS(name, count, total_ms, mean_ms),
	SCALARS(p50_ms, p95_ms, max_ms),
);
#undef SELF

#define SELF struct pause_summary
static const struct shape pause_summary = OBJECT_OR_NULL(
	SCALARS(markers, count, total_ms, mean_ms),
	SCALARS(p50_ms, p95_ms, max_ms),
	ROW(kinds, LIST(pause_kind)),
	SCALARS(slowest_overlapped),
);
#undef SELF

#define SELF struct named_text
static const struct shape named_text = OBJECT(
	SCALARS(name, text),
);
#undef SELF

#define SELF struct named_count
static const struct shape named_count = OBJECT(
	SCALARS(name, count),
);
#undef SELF

#define SELF TYPE_OF(target)
static const struct shape target = OBJECT(
	REQUIRED(kind, ENUM(target_kind)),
	SCALARS(name, cgroup),
	ROW(pids, LIST(count)),
);
#undef SELF

#define SELF TYPE_OF(window)
static const struct shape window = OBJECT(
	ROW(start_unix_s, timestamp),
	REQUIRED(seconds, real),
	ROW(ended_by, ENUM(window_end)),
);
#undef SELF

#define SELF TYPE_OF(self_cost)
static const struct shape self_cost = OBJECT(
	SCALARS(cpu_s, rss_bytes, target_overhead, startup_s),
	ROW_AS("thinned", lowered_rates, MAP(named_count)),
);
#undef SELF

#define SELF struct profile
const struct shape profile_shape = OBJECT(
	REQUIRED(target, target),
	REQUIRED(window, window),
	REQUIRED(cpu, cpu_use),
	SCALARS(quota_cores),
	ROW(requests, requests),
	ROW(traffic, traffic),
	ROW(capacity, capacity),
	REQUIRED(time, time_split),
	REQUIRED(verdict, verdict_shape),
	ROW(checks, LIST(check)),
	ROW(evidence, evidence),
	ROW(processes, LIST(process)),
	ROW(groups, LIST(group)),
	ROW(syscalls_mode, ENUM(syscalls_mode)),
	ROW(syscalls, LIST(syscall_total)),
	ROW(counters, counters),
	ROW_AS("budgets", limits, LIST(resource_limit)),
	ROW(findings, LIST(finding)),
	ROW(intervals, LIST(interval)),
	ROW(notes, LIST(text)),
	ROW(unavailable, MAP(named_text)),
	ROW(lost, MAP(named_count)),
	ROW(self_cost, self_cost),
	ROW(waits, LIST(wait)),
	ROW_AS("rivals", preemptors, LIST(preemptor)),
	ROW(heap, heap),
	ROW(memory, memory),
	ROW(pauses, pause_summary),
	ROW(cpu_profile, cpu_profile),
	ROW(stacks, LIST(stack)),
	ROW(frames, LIST(frame)),
);
#undef SELF
