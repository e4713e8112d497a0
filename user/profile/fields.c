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
static const struct shape health_or_null =
	{ .kind = SHAPE_ENUM, .size = sizeof(int), .names = health_names, .nullable = true };
static const struct shape by_reason =
	{ .kind = SHAPE_PHASES, .size = sizeof(double[WAIT_REASONS]) };
static const struct shape by_reason_sparse =
	{ .kind = SHAPE_PHASES, .size = sizeof(double[WAIT_REASONS]), .sparse = true };
static const struct shape by_phase = { .kind = SHAPE_PHASES, .size = sizeof(double[PHASES]) };
static const struct shape by_phase_sparse =
	{ .kind = SHAPE_PHASES, .size = sizeof(double[PHASES]), .sparse = true };

static const struct shape time_split = OBJECT(struct time_split,
	SCALARS(on_cpu_s, runnable_s, throttled_s, blocked_s, idle_s),
	ROW(blocked_by_s, by_reason),
);

static const struct shape cpu_use = OBJECT(struct cpu_use,
	SCALARS(seconds, cores, utilization),
);

static const struct shape distribution = OBJECT(struct distribution,
	SCALARS(mean, p50, p95, p99, max),
);

static const struct shape bucket = OBJECT(struct response_bucket,
	SCALARS(from_ms, to_ms, count, total_ms, max_ms),
	ROW(queued_ms, by_phase_sparse),
	ROW(served_ms, by_phase_sparse),
);

static const struct shape histogram = OBJECT(struct response_histogram,
	ROW(buckets, LIST(bucket)),
);

static const struct shape port = OBJECT(struct port,
	SCALARS(port, path, protocol, count, per_second),
	ROW(response_ms, distribution),
);

static const struct shape traffic = OBJECT(struct traffic,
	SCALARS(pipelined, multiplexed, tls_handshakes, unanswered_reads, unasked_writes),
	SCALARS(upstream_round_trips, cut_at_start, open_at_end, open_at_end_s),
	SCALARS(arrived, refused, abandoned),
);

static const struct shape open_requests = OBJECT(struct open_requests,
	SCALARS(count, old, oldest_s),
);

static const struct shape backlog = OBJECT_OR_NULL(struct backlog,
	ROW(unaccepted, open_requests),
	ROW(unread, open_requests),
	ROW(held, open_requests),
	ROW(parked, open_requests),
	ROW(owed, open_requests),
	ROW(doubtful, open_requests),
	ROW(upstream, open_requests),
	SCALARS(upstream_peer, open_s, connections, served, quiet_s, upstream_quiet_s),
	SCALARS(usual_s, usual_weight),
	SCALARS(refused, abandoned, abandoning_s, stopped_s),
);

static const struct shape survey = OBJECT(struct survey,
	SCALARS(at_s, unaccepted, unread, held, parked, upstream, connections, processes),
	SCALARS(busy_threads),
);

static const struct shape thread_place = OBJECT(struct thread_place,
	SCALARS(pid, tid, name),
	ROW_AS("reason", phase, ENUM(phase)),
	SCALARS(wait, syscall, object, function, file, line),
	SCALARS(seconds, has_request, serves, for_work, stopped),
);

static const struct shape hang = OBJECT_OR_NULL(struct hang,
	SCALARS(since_s, waiting),
	ROW(evidence, ENUM(hang_evidence)),
	SCALARS(stopped),
	ROW(threads, LIST(thread_place)),
);

static const struct shape stall = OBJECT(struct stall,
	SCALARS(at_s, ms, requests),
	ROW_AS("reason", phase, ENUM(phase)),
	SCALARS(wait, function, file, line, pid, tid, open, by_perfbpf),
);

static const struct shape loop_block = OBJECT(struct loop_block,
	SCALARS(function, file, line, wait, count, total_ms, mean_ms, max_ms),
);

static const struct shape pool = OBJECT_OR_NULL(struct pool,
	ROW(kind, ENUM(pool_kind)),
	SCALARS(size, hold_ms, ceiling, queued),
);

static const struct shape slow_client = OBJECT(struct slow_client,
	SCALARS(peer, seconds, unsent_bytes),
);

static const struct shape caveat = OBJECT(struct caveat,
	SCALARS(id, text),
);

static const struct shape process_requests = OBJECT_OR_NULL(struct process_requests,
	SCALARS(count, per_second, demand_ms, in_flight),
	ROW(response_ms, distribution),
	ROW(split_ms, by_phase),
);

static const struct shape wait_part = OBJECT(struct wait_part,
	SCALARS(wait, from_ms, queued_ms, served_ms),
);

static const struct shape slow_request = OBJECT(struct slow_request,
	SCALARS(at_s, response_ms, pause_ms, peer),
	SCALARS(port, pid, tid),
	ROW(queued_ms, by_phase_sparse),
	ROW(served_ms, by_phase_sparse),
	ROW(waits, LIST(wait_part)),
);

static const struct shape path_part = OBJECT(struct path_part,
	ROW(kind, ENUM(phase)),
	SCALARS(wait, ms),
);

static const struct shape request_path = OBJECT(struct request_path,
	SCALARS(count, response_ms),
	ROW(cause, path_part),
	ROW(parts, LIST(path_part)),
);

static const struct shape request_paths = OBJECT(TYPE_OF(requests.path),
	ROW(mean, request_path),
	ROW(tail, request_path),
);

static const struct shape upstream_use = OBJECT(struct upstream_use,
	SCALARS(calls_per_request, ms_per_request),
);

static const struct shape upstream = OBJECT(struct upstream,
	SCALARS(peer, protocol, name, named),
	SCALARS(calls_per_request, round_trips_per_request, errors_per_request, ms_per_request),
	SCALARS(most_calls, function, file, line),
	ROW(slow, upstream_use),
	ROW(slow_for_endpoint, upstream_use),
);

static const struct shape traced_work = OBJECT(struct traced_work,
	SCALARS(count, share, in_tasks, demand_ms, demand_ms_error, unsure_share, unanswered_cpu_s),
);

static const struct shape doubled = OBJECT(TYPE_OF(requests.endpoints.items->doubled),
	SCALARS(per_second, ceiling, headroom),
);

const struct shape endpoint_shape = OBJECT(struct endpoint,
	SCALARS(name, protocol),
	ROW(kind, ENUM(endpoint_kind)),
	SCALARS(why, process, group, count, count_error, errors),
	SCALARS(per_second, demand_ms, demand_ms_error),
	ROW(demand_source, ENUM(demand_source)),
	SCALARS(cpu_s, cpu_share, unsure_share),
	ROW(response_ms, distribution),
	SCALARS(slow_from_ms),
	ROW(split_ms, by_phase),
	SCALARS(queued_ms),
	ROW(path, request_path),
	ROW(doubled, doubled),
	ROW(upstreams, LIST(upstream)),
	ROW(traced, traced_work),
	ROW(histogram, histogram),
	ROW(waits, LIST(wait_part)),
);

static const struct shape requests = OBJECT_OR_NULL(struct requests,
	ROW(source, ENUM(request_source)),
	ROW(unit, ENUM(request_unit)),
	SCALARS(count, count_error, round_trips, untimed, per_second, demand_ms, in_flight),
	ROW(response_ms, distribution),
	ROW(response_ms_error, distribution),
	SCALARS(timed_from_ms),
	ROW(split_ms, by_phase),
	SCALARS(queued_ms),
	ROW(path, request_paths),
	ROW(histogram, histogram),
	ROW(waits, LIST(wait_part)),
	ROW(slowest, LIST(slow_request)),
	SCALARS(slow_from_ms),
	ROW(endpoints_mode, ENUM(endpoints_mode)),
	ROW(endpoints, LIST(endpoint_shape)),
	ROW(ports, LIST(port)),
	ROW(caveats, LIST(caveat)),
);

static const struct shape capacity = OBJECT(struct capacity,
	SCALARS(xmax, headroom, ceiling),
	ROW(limited_by, ceiling_cause_or_null),
	SCALARS(wait, runtime_limit),
);

const struct shape verdict_shape = OBJECT(struct verdict,
	ROW(kind, ENUM(verdict_kind)),
	SCALARS(text),
	ROW(health, health_or_null),
);

static const struct shape check = OBJECT(struct check,
	SCALARS(name, ours, independent, ok, text, tolerance),
);

static const struct shape evidence = OBJECT(struct evidence,
	SCALARS(hooks_cpu_s, kernel_cpu_s, cpu_samples, sample_hz, missed_switches, steal_s),
	SCALARS(in_flight_mean, in_flight_stddev, in_flight_samples, in_flight_offset_s),
);

static const struct shape top_function = OBJECT(struct top_function,
	SCALARS(function, module, self_share, kernel_share),
);

static const struct shape thread = OBJECT(struct thread,
	SCALARS(tid, name, count, serves, runs_loop),
	ROW(time, time_split),
	SCALARS(polling_s),
	ROW(functions, LIST(top_function)),
);

static const struct shape process_memory = OBJECT(TYPE_OF(processes.items->memory),
	SCALARS(rss_bytes, peak_bytes),
);

static const struct shape counters = OBJECT(struct counters,
	SCALARS(cycles, instructions, cache_references, cache_misses),
	SCALARS(l1d_loads, l1d_misses, branches, branch_misses, counted_share),
	SCALARS(page_faults, major_faults, context_switches, migrations),
	SCALARS(ipc, cache_miss_rate, l1d_miss_rate, branch_miss_rate, instructions_per_request),
);

static const struct shape resource_limit = OBJECT(struct resource_limit,
	ROW_AS("name", resource, ENUM(resource)),
	SCALARS(owner, used, limit, utilization, alert),
);

static const struct shape interval = OBJECT(struct interval,
	SCALARS(start_s, seconds),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
);

const struct shape interval_line_shape = OBJECT(struct interval_line,
	ROW(start_unix_s, timestamp),
	SCALARS(start_s, seconds),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict_shape),
	SCALARS(lost),
);

static const struct shape finding = OBJECT(struct finding,
	SCALARS(id, text, advice, function),
	SCALARS(file, line, cost, gain),
	SCALARS(gain_share, speedup, speedup_unqueued),
);

static const struct shape group = OBJECT(struct group,
	ROW(kind, ENUM(group_kind)),
	SCALARS(name, cgroup),
	ROW_AS("namespace", pod_namespace, text),
	SCALARS(pod, container, processes),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict_shape),
	ROW(backlog, backlog),
);

static const struct shape process_heap = OBJECT(struct process_heap,
	SCALARS(count, bytes, count_error, bytes_error, observed, live_count, live_bytes),
);

static const struct shape process = OBJECT(struct process,
	SCALARS(pid, inner_pid, name, cgroup, group, command, start_s, end_s),
	ROW(language, ENUM(language)),
	SCALARS(interpreter_lock_s),
	ROW(cpu, cpu_use),
	ROW(requests, process_requests),
	ROW(time, time_split),
	ROW(verdict, verdict_shape),
	ROW(backlog, backlog),
	ROW(counters, counters),
	ROW(functions, LIST(top_function)),
	ROW(memory, process_memory),
	ROW(heap, process_heap),
	ROW(threads, LIST(thread)),
);

static const struct shape job_process = OBJECT(struct job_process,
	SCALARS(pid, parent, program, command, forked, replaces, parent_busy),
	SCALARS(start_s, end_s, cpu_s, runnable_s),
	ROW(waits_s, by_reason_sparse),
	SCALARS(pipe_peer, brief_count, brief_cpu_s, brief_runnable_s, chain_s),
	ROW_AS("chain_reason", chain_phase, ENUM(phase)),
);

static const struct shape job_program = OBJECT(struct job_program,
	SCALARS(name, count, cpu_s, chain_s),
);

static const struct shape job_slot = OBJECT(struct job_slot,
	SCALARS(start_s, seconds, cpu_s, runnable_s, program, program_cpu_s),
);

static const struct shape job_phase = OBJECT(struct job_phase,
	SCALARS(start_s, seconds, cores, ready_cores),
	ROW(kind, ENUM(job_phase_kind)),
	SCALARS(program, process, process_share),
);

static const struct shape job_step = OBJECT(struct job_step,
	SCALARS(start_s, seconds, process),
);

static const struct shape job = OBJECT_OR_NULL(struct batch_job,
	SCALARS(count, seconds, cores_text),
	ROW(chain_split_s, by_phase),
	ROW(programs, LIST(job_program)),
	ROW(phases, LIST(job_phase)),
	ROW(chain, LIST(job_step)),
	ROW(slots, LIST(job_slot)),
	ROW(processes, LIST(job_process)),
);

static const struct shape syscall_total = OBJECT(struct syscall_total,
	SCALARS(name, count, count_error, errors, total_s),
	SCALARS(would_block, last_error, returned_zero, bytes),
);

static const struct shape runtime_use = OBJECT(struct runtime_use,
	SCALARS(name, version),
	ROW(language, ENUM(language)),
	SCALARS(processes, named, why_not, pauses, pause_ms),
);

static const struct shape frame = OBJECT(struct frame,
	SCALARS(function, file, line, module, inlined, in_runtime),
	ROW(language, ENUM(language)),
);

static const struct shape stack = OBJECT(struct stack,
	ROW(frames, LIST(count)),
	ROW(end, ENUM(stack_end)),
);

/* Its keys stand among those of the stack that has it. */
#define STACK_REQUEST \
	ROW_AS("endpoint", request.endpoint, count), \
	ROW_AS("slow", request.slow, flag), \
	ROW_AS("slow_for_endpoint", request.slow_for_endpoint, flag)

static const struct shape cpu_sample = OBJECT(struct cpu_sample,
	SCALARS(pid, tid, stack, count, has_gil),
	STACK_REQUEST,
);

static const struct shape timed_stack = OBJECT(struct timed_stack,
	SCALARS(from_s, to_s, stack, wait, seconds),
);

static const struct shape hot_line = OBJECT(struct hot_line,
	SCALARS(file, line, share),
);

static const struct shape caller = OBJECT(struct caller,
	SCALARS(function, file, line, share),
);

static const struct shape cpu_function = OBJECT(struct cpu_function,
	SCALARS(function, module, file, self_share, kernel_share),
	SCALARS(total_share, self_s, total_s, self_ms_per_request, total_ms_per_request),
	ROW(lines, LIST(hot_line)),
	ROW(callers, LIST(caller)),
	ROW(own_callers, LIST(caller)),
);

static const struct shape cpu_profile = OBJECT(struct cpu_profile,
	SCALARS(event, count, whole_share),
	ROW(functions, LIST(cpu_function)),
	ROW(samples, LIST(cpu_sample)),
);

static const struct shape waker = OBJECT(struct waker,
	SCALARS(pid, tid, name, function),
	SCALARS(file, line, in_target, share),
);

static const struct shape holder = OBJECT(struct holder,
	SCALARS(pid, tid, name, function, file, line),
	SCALARS(in_target, still_holds, share, hold_ms),
);

static const struct shape wait_stack = OBJECT(struct wait_stack,
	SCALARS(pid, tid, stack, count, seconds),
	STACK_REQUEST,
);

static const struct shape behind = OBJECT(TYPE_OF(waits.items->behind),
	SCALARS(running, runnable, waiting, wait),
);

static const struct shape wait = OBJECT(struct wait,
	ROW(reason, ENUM(phase)),
	ROW(construct, ENUM(construct)),
	SCALARS(has_gil, of_goroutines),
	SCALARS(idle, on_condition, seconds, count, p50_ms, p99_ms, max_ms),
	SCALARS(syscall, object, thread, function, file, line),
	ROW(wakers, LIST(waker)),
	ROW(holders, LIST(holder)),
	SCALARS(holder_unknown),
	ROW(behind, behind),
	SCALARS(hold_ms, ms_per_request, response_without_ms, root, chain),
	ROW(stacks, LIST(wait_stack)),
);

static const struct shape deadlocked_thread = OBJECT(struct deadlocked_thread,
	SCALARS(pid, tid, name, lock),
	SCALARS(function, file, line, in_target),
);

static const struct shape deadlock = OBJECT(struct deadlock,
	SCALARS(seconds),
	ROW(threads, LIST(deadlocked_thread)),
);

static const struct shape preemptor = OBJECT(struct preemptor,
	SCALARS(pid, name, in_target, share),
);

static const struct shape size_class = OBJECT(struct size_class,
	SCALARS(up_to_bytes, count, live_count, live_bytes),
);

static const struct shape heap_stack = OBJECT(struct heap_stack,
	SCALARS(pid, tid, stack, share),
	STACK_REQUEST,
	SCALARS(share_error, bytes_share),
);

static const struct shape heap_site = OBJECT(struct heap_site,
	SCALARS(function, file, line),
	SCALARS(count, bytes, count_error, bytes_error),
	SCALARS(count_share, bytes_share, per_request, bytes_per_request),
	SCALARS(live_count, live_bytes, peak_bytes, mean_age_s, oldest_age_s),
	SCALARS(holes_bytes),
	ROW(live_bytes_over_time, LIST(count)),
	SCALARS(growth_bytes_per_s, leak),
	ROW(size_classes, LIST(size_class)),
	ROW(stacks, LIST(heap_stack)),
);

static const struct shape heap = OBJECT(struct heap,
	ROW(mode, ENUM(heap_mode)),
	SCALARS(allocator, count, bytes, count_error, bytes_error),
	SCALARS(observed, per_request, bytes_per_request, live_count, live_bytes),
	SCALARS(older_freed, fragmentation_bytes_per_s, unprobed_cpu_share),
	ROW(size_classes, LIST(size_class)),
	ROW(sites, LIST(heap_site)),
	ROW(mmaps, LIST(heap_site)),
	ROW(leaks, LIST(count)),
);

static const struct shape memory_sample = OBJECT(struct memory_sample,
	SCALARS(at_s, rss_bytes, file_bytes),
);

static const struct shape memory = OBJECT(struct memory,
	SCALARS(rss_bytes, peak_bytes, limit_bytes),
	ROW(limit_source, ENUM(limit_source)),
	SCALARS(trend_mb_per_hour, hours_to_limit, level_s),
	ROW(samples, LIST(memory_sample)),
);

static const struct shape pause_kind = OBJECT(struct pause_kind,
	SCALARS(name, count, total_ms, mean_ms),
	SCALARS(p50_ms, p95_ms, max_ms),
);

static const struct shape pause_summary = OBJECT_OR_NULL(struct pause_summary,
	SCALARS(markers, count, total_ms, mean_ms),
	SCALARS(p50_ms, p95_ms, max_ms),
	ROW(kinds, LIST(pause_kind)),
	SCALARS(slowest_overlapped),
);

static const struct shape named_text = OBJECT(struct named_text,
	SCALARS(name, text),
);

static const struct shape named_count = OBJECT(struct named_count,
	SCALARS(name, count),
);

static const struct shape target = OBJECT(TYPE_OF(target),
	REQUIRED(kind, ENUM(target_kind)),
	SCALARS(name, cgroup),
	ROW(pids, LIST(count)),
);

static const struct shape window = OBJECT(TYPE_OF(window),
	ROW(start_unix_s, timestamp),
	REQUIRED(seconds, real),
	ROW(ended_by, ENUM(window_end)),
);

static const struct shape own_stall_totals = OBJECT(struct own_stall_totals,
	SCALARS(count, total_ms, max_ms),
);

static const struct shape probe_change = OBJECT(struct probe_change,
	SCALARS(at_s, ms, cpu_ms, held_ms),
);

static const struct shape self_cost = OBJECT(TYPE_OF(self_cost),
	SCALARS(cpu_s, rss_bytes, target_overhead, startup_s),
	ROW_AS("thinned", lowered_rates, MAP(named_count)),
	ROW(stalls, own_stall_totals),
	ROW(probe_changes, LIST(probe_change)),
);

static const struct shape contrast = OBJECT(struct contrast,
	ROW(kind, ENUM(contrast_kind)),
	SCALARS(name, slow, others),
);

static const struct shape narrowed = OBJECT_OR_NULL(struct narrowed,
	SCALARS(endpoint, slow, from_ms, request_share, cpu_share, others, others_ms),
	ROW(contrasts, LIST(contrast)),
);

const struct shape profile_shape = OBJECT(struct profile,
	REQUIRED(target, target),
	REQUIRED(window, window),
	ROW(narrowed, narrowed),
	REQUIRED(cpu, cpu_use),
	SCALARS(quota_cores),
	ROW(requests, requests),
	ROW(traffic, traffic),
	ROW(backlog, backlog),
	ROW(surveys, LIST(survey)),
	ROW(places, LIST(thread_place)),
	ROW(hang, hang),
	ROW(stalls, LIST(stall)),
	ROW(loop_blocks, LIST(loop_block)),
	ROW(pool, pool),
	ROW(slow_clients, LIST(slow_client)),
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
	ROW(deadlocks, LIST(deadlock)),
	ROW(heap, heap),
	ROW(memory, memory),
	ROW(pauses, pause_summary),
	ROW(runtimes, LIST(runtime_use)),
	ROW(job, job),
	ROW(cpu_profile, cpu_profile),
	ROW(timed_stacks, LIST(timed_stack)),
	ROW(stacks, LIST(stack)),
	ROW(frames, LIST(frame)),
);
