/* Finds the target, and loads and attaches everything before the window opens. */
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collect/collector.h"
#include "collect/kernel/loader.h"
#include "collect/kernel/ring.h"
#include "util/alloc.h"
#include "util/clock.h"

static int on_thread_exit(void *context, void *report, size_t size)
{
	struct collector *collector = context;

	if (size < sizeof(struct thread_report))
		return 0;
	if (((const struct thread_report *)report)->left_target) {
		collector_take_report(collector, report, PASS_FIND);
		return 0;
	}
	thread_table_add(&collector->threads, report, true);
	intervals_take_thread(&collector->intervals, report, &collector->threads, true);
	return 0;
}

static int find_members(struct collector *collector, struct error *err)
{
	const __u8 present = 1;

	vec_for_each(root, &collector->target.roots)
		bpf_map_update_elem(bpf_map__fd(collector->bpf->maps.roots), &root->pid, &present,
				    BPF_ANY);
	/* Twice: a task that is not adopted yet can fork a child behind the iterator. */
	for (int round = 0; round < 2; round++)
		if (collector_visit_tasks(collector, PASS_FIND, err))
			return -1;
	return target_check_alive(&collector->target, err);
}

/* The option that keeps uprobes in the target throughout, or NULL. */
static const char *uprobe_option(const struct collector *collector)
{
	if (collector->markers && markers_are_uprobes(collector->markers))
		return "--request";
	if (pauses_are_named(collector->pauses))
		return "--pauses";
	return heap_probes_throughout(collector->options->heap) ? "--heap" : NULL;
}

static int attach_probes(struct collector *collector, struct error *err)
{
	const char *option = uprobe_option(collector);
	VEC(pid_t) pids = { 0 };
	int result = option || collector->markers
			     ? keeper_lease_standing(&collector->keeper, collector->bpf)
			     : 0;

	if (result)
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"cannot start a process to hold the probes: %s. Raise perfbpf's limits.",
			strerror(-result));
	thread_table_for_each(member, &collector->threads)
		*vec_push(&pids) = member->pid;

	struct marker_scope scope = { pids.items, pids.len, collector->target.program,
				      collector->options->no_children, &collector->keeper };
	bool failed = (collector->markers &&
		       markers_attach(collector->markers, collector->bpf, &scope, err)) ||
		      (!collector->options->totals_only &&
		       (pauses_attach(collector->pauses, collector->bpf, &scope,
				      &collector->stacks.store.spaces, err) ||
			heap_attach(&collector->heap, &collector->target, err)));

	vec_free(&pids);
	/* The keeper has then placed none. */
	if (option && tracers_present(&collector->tracers))
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"a debugger or tracer is attached to pid %u, and the probes of %s could "
			"kill it beside a breakpoint. Detach that first, or leave out %s.",
			collector->bpf->bss->task_control.traced_pid, option, option);
	return failed ? -1 : 0;
}

/* There is a descriptor for each named pid and each CPU. A command is forked before this. */
static void raise_descriptor_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static void configure_scope(struct collector *collector)
{
	struct task_settings *settings = &collector->bpf->rodata->task_settings;
	const struct target *target = &collector->target;

	settings->scope = target->scope;
	settings->cgroup_hierarchy = target->cgroup.hierarchy;
	settings->cgroup_id = target->cgroup.id;
	settings->follow_children = !collector->options->no_children;
	bpf_program__set_autoload(collector->bpf->progs.on_cgroup_move,
				  target->scope != SCOPE_PROCESSES);
}

static bool samples_timing(const struct collect_options *options)
{
	return options->timing == TIMING_MODE_AUTO ? !options->command
						   : options->timing == TIMING_MODE_SAMPLED;
}

static void configure_totals_only(struct perfbpf_bpf *bpf)
{
	bpf->rodata->settings.totals_only = true;
	bpf_map__set_max_entries(bpf->maps.causes, 1);
	bpf_map__set_max_entries(bpf->maps.cause_indexes, 1);
	bpf_map__set_max_entries(bpf->maps.snapshots, sysconf(_SC_PAGESIZE));
	bpf_program__set_autoload(bpf->progs.on_cpu_sample, false);
}

static void configure_details(struct collector *collector)
{
	const struct collect_options *options = collector->options;

	stacks_configure(collector->bpf, options->sample_hz);
	heap_configure(&collector->heap, collector->bpf, &collector->stacks, &collector->keeper,
		       options);
	cpu_timers_configure(&collector->timers, collector->bpf);
	counters_configure(&collector->counters, collector->bpf);
	pauses_configure(collector->pauses, collector->bpf);
	syscall_table_configure(&collector->syscalls, collector->bpf, options->syscalls);
}

static int load_programs(struct collector *collector, struct error *err)
{
	const struct collect_options *options = collector->options;
	struct kernel_features features;

	if (kernel_features_probe(&features, err))
		return -1;
	collector->bpf = programs_open(options->verbose, err);
	if (!collector->bpf)
		return -1;
	configure_scope(collector);
	if (options->totals_only)
		configure_totals_only(collector->bpf);
	else
		configure_details(collector);
	if (collector->markers)
		markers_configure(collector->markers, collector->bpf);
	else
		programs_enable_sockets(collector->bpf, &features);
	timing_configure(&collector->timing, collector->bpf, samples_timing(options));
	if (programs_load(collector->bpf, err) ||
	    (!options->totals_only && counters_attach(&collector->counters, err)))
		return -1;
	collector->exits = ring_open(collector->bpf->maps.exits, on_thread_exit, collector, err);
	if (!collector->exits)
		return -1;
	return tracers_open(&collector->tracers, collector->bpf, err);
}

static int set_up(struct collector *collector, struct error *err)
{
	const struct collect_options *options = collector->options;

	if (options->max_overhead && heap_probes_throughout(options->heap))
		return fail(
			err, ERROR_USAGE,
			"--max-overhead cannot limit a heap profile that probes every call. Use "
			"--heap sampled, or leave the limit out.");
	if (cpu_timers_choose(&collector->timers, options->event, err))
		return -1;
	if (options->request) {
		collector->markers = markers_parse(options->request, err);
		if (!collector->markers)
			return -1;
	}
	collector->memory = memory_watch_open(options);
	collector->pauses = pauses_open(options, err);
	if (!collector->pauses || target_open(&collector->target, options, collector->profile, err))
		return -1;
	raise_descriptor_limit();
	if (load_programs(collector, err) || find_members(collector, err))
		return -1;
	if (options->totals_only)
		return attach_probes(collector, err);
	if (stacks_open(&collector->stacks, collector->bpf, &collector->threads, err) ||
	    attach_probes(collector, err))
		return -1;
	return cpu_timers_start(&collector->timers, collector->bpf, options->sample_hz, err);
}

struct collector *collector_open(const struct collect_options *options, struct profile *profile,
				 struct error *err)
{
	struct collector *collector = xcalloc(1, sizeof(*collector));

	collector->options = options;
	collector->profile = profile;
	collector->governor.limit = options->max_overhead;
	collector->target.gate = -1;
	collector->created_ns = monotonic_ns();
	if (!set_up(collector, err))
		return collector;
	collector_close(collector);
	return NULL;
}

void collector_close(struct collector *collector)
{
	if (!collector)
		return;
	keeper_close(&collector->keeper);
	syscall_table_close(&collector->syscalls);
	tracers_close(&collector->tracers);
	cpu_timers_stop(&collector->timers);
	counters_close(&collector->counters);
	if (collector->markers)
		markers_free(collector->markers);
	ring_buffer__free(collector->exits);
	heap_close(&collector->heap);
	if (collector->pauses)
		pauses_close(collector->pauses);
	if (collector->memory)
		memory_watch_close(collector->memory);
	budgets_close(&collector->budgets);
	stacks_close(&collector->stacks);
	perfbpf_bpf__destroy(collector->bpf);
	target_close(&collector->target);
	intervals_free(&collector->intervals);
	timeline_free(&collector->timeline);
	profile_free(&collector->last_interval);
	request_table_free(&collector->requests);
	thread_table_free(&collector->threads);
	free(collector);
}
