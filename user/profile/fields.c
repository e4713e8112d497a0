#include "profile/fields.h"

#include "profile/interval_line.h"
#include "profile/profile.h"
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
	ROW(on_cpu_s, real),
	ROW(runnable_s, real),
	ROW(throttled_s, real),
	ROW(blocked_s, real),
	ROW(idle_s, real),
	ROW(blocked_by_s, by_reason),
);
#undef SELF

#define SELF struct cpu_use
static const struct shape cpu_use = OBJECT(
	ROW(seconds, real),
	ROW(cores, real),
	ROW(utilization, real),
);
#undef SELF

#define SELF struct distribution
static const struct shape distribution = OBJECT(
	ROW(mean, real),
	ROW(p50, real),
	ROW(p95, real),
	ROW(p99, real),
	ROW(max, real),
);
#undef SELF

#define SELF struct response_bucket
static const struct shape bucket = OBJECT(
	ROW(from_ms, real),
	ROW(to_ms, real),
	ROW(count, count),
	ROW(total_ms, real),
	ROW(max_ms, real),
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
	ROW(port, count),
	ROW(path, text),
	ROW(protocol, text),
	ROW(count, count),
	ROW(per_second, real),
	ROW(response_ms, distribution),
);
#undef SELF

#define SELF struct traffic
static const struct shape traffic = OBJECT(
	ROW(pipelined, count),
	ROW(multiplexed, count),
	ROW(tls_handshakes, count),
	ROW(unanswered_reads, count),
	ROW(unasked_writes, count),
	ROW(upstream_round_trips, count),
	ROW(cut_at_start, count),
	ROW(open_at_end, count),
	ROW(open_at_end_s, real),
);
#undef SELF

#define SELF struct caveat
static const struct shape caveat = OBJECT(
	ROW(id, text),
	ROW(text, text),
);
#undef SELF

#define SELF struct process_requests
static const struct shape process_requests = OBJECT_OR_NULL(
	ROW(count, count),
	ROW(per_second, real),
	ROW(demand_ms, real),
	ROW(in_flight, real),
	ROW(response_ms, distribution),
	ROW(split_ms, by_phase),
);
#undef SELF

#define SELF struct wait_part
static const struct shape wait_part = OBJECT(
	ROW(wait, count),
	ROW(from_ms, real),
	ROW(queued_ms, real),
	ROW(served_ms, real),
);
#undef SELF

#define SELF struct slow_request
static const struct shape slow_request = OBJECT(
	ROW(at_s, real),
	ROW(response_ms, real),
	ROW(pause_ms, real),
	ROW(peer, text),
	ROW(port, count),
	ROW(pid, count),
	ROW(tid, count),
	ROW(queued_ms, by_phase_sparse),
	ROW(served_ms, by_phase_sparse),
	ROW(waits, LIST(wait_part)),
);
#undef SELF

#define SELF struct path_part
static const struct shape path_part = OBJECT(
	ROW(kind, ENUM(phase)),
	ROW(wait, count),
	ROW(ms, real),
);
#undef SELF

#define SELF struct request_path
static const struct shape request_path = OBJECT(
	ROW(count, count),
	ROW(response_ms, real),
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
	ROW(count, count),
	ROW(untimed, count),
	ROW(per_second, real),
	ROW(demand_ms, real),
	ROW(in_flight, real),
	ROW(response_ms, distribution),
	ROW(split_ms, by_phase),
	ROW(queued_ms, real),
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
	ROW(xmax, real),
	ROW(headroom, real),
	ROW(ceiling, real),
	ROW(limited_by, ceiling_cause_or_null),
	ROW(wait, count),
);
#undef SELF

#define SELF struct verdict
static const struct shape verdict = OBJECT(
	ROW(kind, ENUM(verdict_kind)),
	ROW(text, text),
);
#undef SELF

#define SELF struct check
static const struct shape check = OBJECT(
	ROW(name, text),
	ROW(ours, real),
	ROW(independent, real),
	ROW(ok, flag),
	ROW(text, text),
);
#undef SELF

#define SELF struct evidence
static const struct shape evidence = OBJECT(
	ROW(hooks_cpu_s, real),
	ROW(kernel_cpu_s, real),
	ROW(cpu_samples, count),
	ROW(sample_hz, real),
	ROW(missed_switches, count),
	ROW(steal_s, real),
	ROW(in_flight_mean, real),
	ROW(in_flight_stddev, real),
	ROW(in_flight_samples, count),
	ROW(in_flight_offset_s, real),
);
#undef SELF

#define SELF struct top_function
static const struct shape top_function = OBJECT(
	ROW(function, text),
	ROW(module, text),
	ROW(self_share, real),
	ROW(kernel_share, real),
);
#undef SELF

#define SELF struct thread
static const struct shape thread = OBJECT(
	ROW(tid, count),
	ROW(name, text),
	ROW(count, count),
	ROW(serves, flag),
	ROW(time, time_split),
	ROW(functions, LIST(top_function)),
);
#undef SELF

#define SELF TYPE_OF(processes.items->memory)
static const struct shape process_memory = OBJECT(
	ROW(rss_bytes, count),
	ROW(peak_bytes, count),
);
#undef SELF

#define SELF struct counters
static const struct shape counters = OBJECT(
	ROW(cycles, count),
	ROW(instructions, count),
	ROW(cache_references, count),
	ROW(cache_misses, count),
	ROW(l1d_loads, count),
	ROW(l1d_misses, count),
	ROW(branches, count),
	ROW(branch_misses, count),
	ROW(counted_share, real),
	ROW(page_faults, count),
	ROW(major_faults, count),
	ROW(context_switches, count),
	ROW(migrations, count),
	ROW(ipc, real),
	ROW(cache_miss_rate, real),
	ROW(l1d_miss_rate, real),
	ROW(branch_miss_rate, real),
	ROW(instructions_per_request, real),
);
#undef SELF

#define SELF struct resource_limit
static const struct shape resource_limit = OBJECT(
	ROW_AS("name", resource, ENUM(resource)),
	ROW(owner, text),
	ROW(used, real),
	ROW(limit, real),
	ROW(utilization, real),
	ROW(alert, flag),
);
#undef SELF

#define SELF struct interval
static const struct shape interval = OBJECT(
	ROW(start_s, real),
	ROW(seconds, real),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
);
#undef SELF

#define SELF struct interval_line
const struct shape interval_line_shape = OBJECT(
	ROW(start_unix_s, timestamp),
	ROW(start_s, real),
	ROW(seconds, real),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict),
	ROW(lost, count),
);
#undef SELF

#define SELF struct finding
static const struct shape finding = OBJECT(
	ROW(id, text),
	ROW(text, text),
	ROW(advice, text),
	ROW(function, text),
	ROW(file, text),
	ROW(line, count),
	ROW(cost, real),
	ROW(gain, text),
);
#undef SELF

#define SELF struct group
static const struct shape group = OBJECT(
	ROW(kind, ENUM(group_kind)),
	ROW(name, text),
	ROW(cgroup, text),
	ROW(processes, count),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict),
);
#undef SELF

#define SELF struct process
static const struct shape process = OBJECT(
	ROW(pid, count),
	ROW(inner_pid, count),
	ROW(name, text),
	ROW(cgroup, text),
	ROW(group, text),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict),
	ROW(counters, counters),
	ROW(functions, LIST(top_function)),
	ROW(memory, process_memory),
	ROW(threads, LIST(thread)),
);
#undef SELF

#define SELF struct syscall_total
static const struct shape syscall_total = OBJECT(
	ROW(name, text),
	ROW(count, count),
	ROW(errors, count),
	ROW(total_s, real),
	ROW(would_block, count),
	ROW(last_error, text),
	ROW(returned_zero, count),
	ROW(bytes, count),
);
#undef SELF

#define SELF struct frame
static const struct shape frame = OBJECT(
	ROW(function, text),
	ROW(file, text),
	ROW(line, count),
	ROW(module, text),
	ROW(inlined, flag),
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
	ROW(pid, count),
	ROW(tid, count),
	ROW(stack, count),
	ROW(count, count),
);
#undef SELF

#define SELF struct hot_line
static const struct shape hot_line = OBJECT(
	ROW(file, text),
	ROW(line, count),
	ROW(share, real),
);
#undef SELF

#define SELF struct caller
static const struct shape caller = OBJECT(
	ROW(function, text),
	ROW(file, text),
	ROW(line, count),
	ROW(share, real),
);
#undef SELF

#define SELF struct cpu_function
static const struct shape cpu_function = OBJECT(
	ROW(function, text),
	ROW(module, text),
	ROW(file, text),
	ROW(self_share, real),
	ROW(kernel_share, real),
	ROW(total_share, real),
	ROW(self_s, real),
	ROW(total_s, real),
	ROW(self_ms_per_request, real),
	ROW(total_ms_per_request, real),
	ROW(lines, LIST(hot_line)),
	ROW(callers, LIST(caller)),
	ROW(own_callers, LIST(caller)),
);
#undef SELF

#define SELF struct cpu_profile
static const struct shape cpu_profile = OBJECT(
	ROW(event, text),
	ROW(count, count),
	ROW(whole_share, real),
	ROW(functions, LIST(cpu_function)),
	ROW(samples, LIST(cpu_sample)),
);
#undef SELF

#define SELF struct waker
static const struct shape waker = OBJECT(
	ROW(pid, count),
	ROW(tid, count),
	ROW(name, text),
	ROW(function, text),
	ROW(file, text),
	ROW(line, count),
	ROW(in_target, flag),
	ROW(share, real),
);
#undef SELF

#define SELF struct wait_stack
static const struct shape wait_stack = OBJECT(
	ROW(pid, count),
	ROW(tid, count),
	ROW(stack, count),
	ROW(count, count),
	ROW(seconds, real),
);
#undef SELF

#define SELF TYPE_OF(waits.items->behind)
static const struct shape behind = OBJECT(
	ROW(running, real),
	ROW(runnable, real),
	ROW(waiting, real),
	ROW(wait, count),
);
#undef SELF

#define SELF struct wait
static const struct shape wait = OBJECT(
	ROW(reason, ENUM(phase)),
	ROW(idle, flag),
	ROW(seconds, real),
	ROW(count, count),
	ROW(p50_ms, real),
	ROW(p99_ms, real),
	ROW(max_ms, real),
	ROW(syscall, text),
	ROW(object, text),
	ROW(thread, text),
	ROW(function, text),
	ROW(file, text),
	ROW(line, count),
	ROW(wakers, LIST(waker)),
	ROW(behind, behind),
	ROW(hold_ms, real),
	ROW(ms_per_request, real),
	ROW(response_without_ms, real),
	ROW(root, count),
	ROW(chain, text),
	ROW(stacks, LIST(wait_stack)),
);
#undef SELF

#define SELF struct preemptor
static const struct shape preemptor = OBJECT(
	ROW(pid, count),
	ROW(name, text),
	ROW(in_target, flag),
	ROW(share, real),
);
#undef SELF

#define SELF struct size_class
static const struct shape size_class = OBJECT(
	ROW(up_to_bytes, count),
	ROW(count, count),
	ROW(live_count, count),
	ROW(live_bytes, count),
);
#undef SELF

#define SELF struct heap_stack
static const struct shape heap_stack = OBJECT(
	ROW(pid, count),
	ROW(tid, count),
	ROW(stack, count),
	ROW(share, real),
);
#undef SELF

#define SELF struct heap_site
static const struct shape heap_site = OBJECT(
	ROW(function, text),
	ROW(file, text),
	ROW(line, count),
	ROW(count, count),
	ROW(bytes, count),
	ROW(count_error, count),
	ROW(bytes_error, count),
	ROW(count_share, real),
	ROW(bytes_share, real),
	ROW(per_request, real),
	ROW(bytes_per_request, real),
	ROW(live_count, count),
	ROW(live_bytes, count),
	ROW(peak_bytes, count),
	ROW(mean_age_s, real),
	ROW(oldest_age_s, real),
	ROW(live_bytes_over_time, LIST(count)),
	ROW(growth_bytes_per_s, real),
	ROW(leak, flag),
	ROW(size_classes, LIST(size_class)),
	ROW(stacks, LIST(heap_stack)),
);
#undef SELF

#define SELF struct heap
static const struct shape heap = OBJECT(
	ROW(mode, ENUM(heap_mode)),
	ROW(allocator, text),
	ROW(count, count),
	ROW(bytes, count),
	ROW(count_error, count),
	ROW(bytes_error, count),
	ROW(observed, count),
	ROW(per_request, real),
	ROW(bytes_per_request, real),
	ROW(live_count, count),
	ROW(live_bytes, count),
	ROW(size_classes, LIST(size_class)),
	ROW(sites, LIST(heap_site)),
	ROW(mmaps, LIST(heap_site)),
	ROW(leaks, LIST(count)),
);
#undef SELF

#define SELF struct memory_sample
static const struct shape memory_sample = OBJECT(
	ROW(at_s, real),
	ROW(rss_bytes, count),
);
#undef SELF

#define SELF struct memory
static const struct shape memory = OBJECT(
	ROW(rss_bytes, count),
	ROW(peak_bytes, count),
	ROW(limit_bytes, count),
	ROW(limit_source, ENUM(limit_source)),
	ROW(trend_mb_per_hour, real),
	ROW(hours_to_limit, real),
	ROW(samples, LIST(memory_sample)),
);
#undef SELF

#define SELF struct pause_kind
static const struct shape pause_kind = OBJECT(
	ROW(name, text),
	ROW(count, count),
	ROW(total_ms, real),
	ROW(mean_ms, real),
	ROW(p50_ms, real),
	ROW(p95_ms, real),
	ROW(max_ms, real),
);
#undef SELF

#define SELF struct pause_summary
static const struct shape pause_summary = OBJECT_OR_NULL(
	ROW(markers, text),
	ROW(count, count),
	ROW(total_ms, real),
	ROW(mean_ms, real),
	ROW(p50_ms, real),
	ROW(p95_ms, real),
	ROW(max_ms, real),
	ROW(kinds, LIST(pause_kind)),
	ROW(slowest_overlapped, count),
);
#undef SELF

#define SELF struct named_text
static const struct shape named_text = OBJECT(
	ROW(name, text),
	ROW(text, text),
);
#undef SELF

#define SELF struct named_count
static const struct shape named_count = OBJECT(
	ROW(name, text),
	ROW(count, count),
);
#undef SELF

#define SELF TYPE_OF(target)
static const struct shape target = OBJECT(
	REQUIRED(kind, ENUM(target_kind)),
	ROW(name, text),
	ROW(cgroup, text),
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
	ROW(cpu_s, real),
	ROW(rss_bytes, count),
	ROW(target_overhead, real),
	ROW(startup_s, real),
	ROW_AS("thinned", lowered_rates, MAP(named_count)),
);
#undef SELF

#define SELF struct profile
const struct shape profile_shape = OBJECT(
	REQUIRED(target, target),
	REQUIRED(window, window),
	REQUIRED(cpu, cpu_use),
	ROW(quota_cores, real),
	ROW(requests, requests),
	ROW(traffic, traffic),
	ROW(capacity, capacity),
	REQUIRED(time, time_split),
	REQUIRED(verdict, verdict),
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
