#include "collect/features/features.h"

#include "collect/features/trials.h"
#include "collect/kernel/perf_access.h"
#include "collect/kernel/perf_events.h"
#include "collect/kernel/privileges.h"
#include "util/alloc.h"

#define EVERYTHING NULL

/* In the order of trial: each after those that it rests on. */
static const struct {
	const char *name;
	feature_trial *trial;
	const char *gives, *lost;
} rows[] = {
	{ "bpf", try_bpf, "the right to load tracing programs", EVERYTHING },
	{ "btf", try_btf, "the layout of the kernel's types", EVERYTHING },
	{ "task_storage", try_task_storage, "state for each thread", EVERYTHING },
	{ "bpf_allocator", try_bpf_allocator, "maps that grow inside the scheduler", EVERYTHING },
	{ "programs", try_programs, "perfbpf's own programs, loaded and attached", EVERYTHING },
	{ "sampling", try_sampling, "CPU stacks, from a timer on each CPU", EVERYTHING },
	{ "perf_buffers", try_perf_buffers, "the target's mappings as they change", EVERYTHING },
	{ "socket_tracepoints", try_socket_tracepoints, "requests, seen at the socket",
	  "every syscall on the machine pays for a hook, and Unix sockets show no queued time" },
	{ "uprobes", try_uprobes, "heap profiles, pauses, --request uprobe: and usdt:",
	  "heap profiles, collector pauses, and --request uprobe: and usdt:" },
	{ "uprobe_multi", try_uprobe_multi, "probes that detach at once",
	  "--heap sampled; the other uses of uprobes take 100 ms a probe to detach" },
	{ "cgroups", try_cgroups, "cgroups as targets, and their limits",
	  "--cgroup, --container and --unit, CPU quotas and memory limits" },
	{ "throttling", try_throttling, "time held back by a CPU quota",
	  "nothing: such a kernel enforces no CPU quota" },
	{ "kernel_symbols", try_kernel_symbols, "names of kernel functions",
	  "kernel frames are all named [kernel]" },
};

static struct feature *add_feature(struct feature_report *report, const char *name,
				   const char *gives)
{
	struct feature *feature = vec_push(&report->features);

	*feature = (struct feature){ .gives = gives };
	snprintf(feature->name, sizeof(feature->name), "%s", name);
	return feature;
}

static void try_counter(struct feature_report *report, enum counter counter)
{
	struct feature *feature =
		add_feature(report, counter_events[counter].name, "a hardware counter");
	const char *why = feature_is_switched_off(feature, "hardware_counters")
				  ? NULL
				  : counter_probe(counter);
	const struct perf_refusal *refusal = perf_refusal();
	const char *fix =
		refusal ? refusal->fix
			: "use a machine, or a VM with a virtual PMU, whose counters are free";

	if (why)
		feature_fails(feature, fix, "%s", why);
	if (feature->state != FEATURE_WORKS)
		feature->lost = "the count, the rates made from it, and --event with it";
}

void features_try(struct feature_report *report)
{
	struct trials trials = { 0 };

	*report = (struct feature_report){ .can_profile = true };
	uname(&report->system);
	libbpf_set_print(NULL);
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		struct feature *feature = add_feature(report, rows[i].name, rows[i].gives);

		feature->required = rows[i].lost == EVERYTHING;
		rows[i].trial(&trials, feature);
		if (feature->state == FEATURE_WORKS)
			continue;
		feature->lost = feature->required ? "every profile" : rows[i].lost;
		report->can_profile &= !feature->required;
	}
	perfbpf_bpf__destroy(trials.bpf);
	btf__free(trials.btf);
	for (int counter = 0; counter < COUNTERS; counter++)
		try_counter(report, counter);
	privileges_list(report);
}

void features_free(struct feature_report *report)
{
	vec_free(&report->features);
	vec_free(&report->capabilities);
}
