#include "collect/features/features.h"

#include <bpf/btf.h>
#include <errno.h>
#include <string.h>

#include "collect/cgroups/mounts.h"
#include "collect/kernel/loader.h"
#include "collect/kernel/perf_access.h"
#include "collect/kernel/privileges.h"
#include "collect/probes/cost.h"
#include "collect/probes/uprobes.h"
#include "collect/signals/counters/set.h"
#include "collect/signals/cpu/timers.h"
#include "collect/stacks/map_events.h"
#include "collect/target/access.h"
#include "util/alloc.h"
#include "util/descriptors.h"

#define NEWER_KERNEL "boot Linux 6.1 or later"
#define TRIAL_HZ 99
#define EVERYTHING NULL

/* What earlier trials leave for later ones. */
struct trials {
	bool can_load;
	struct btf *btf;
	struct kernel_features types;
	struct perfbpf_bpf *bpf; /* NULL unless it is loaded */
};

__attribute__((format(printf, 3, 4))) static void
feature_fails(struct feature *feature, const char *fix, const char *why_format, ...)
{
	va_list arguments;

	feature->state = FEATURE_FAILS;
	feature->fix = fix;
	va_start(arguments, why_format);
	vsnprintf(feature->why, sizeof(feature->why), why_format, arguments);
	va_end(arguments);
	if (descriptors_blamed_in(feature->why))
		feature->fix = "raise the limit on open files, with ulimit -n as root";
}

/* An error's first sentence says what failed and why. */
static void fails_with(struct feature *feature, const char *fix, const struct error *err)
{
	const char *end = strstr(err->text, ". ") ?: strchr(err->text, '\0');

	feature_fails(feature, fix, "%.*s", (int)(end - err->text), err->text);
}

static bool rests_on(struct feature *feature, bool works, const char *other)
{
	if (!works) {
		feature_fails(feature, "mend that first", "it rests on %s", other);
		feature->state = FEATURE_UNTRIED;
	}
	return works;
}

static bool feature_is_switched_off(struct feature *feature, const char *name)
{
	bool off = feature_is_disabled(name);

	if (off)
		feature_fails(feature, "unset PERFBPF_WITHOUT", "PERFBPF_WITHOUT names it");
	return off;
}

static void try_bpf(struct trials *trials, struct feature *feature)
{
	AUTO_FREE char *lacking = privileges_lacking(CAPABILITY(BPF) | CAPABILITY(PERFMON));
	AUTO_CLOSE int result = programs_load_empty(BPF_PROG_TYPE_RAW_TRACEPOINT, 0);
	bool denied = result == -EPERM || result == -EACCES;

	trials->can_load = result >= 0;
	if (denied && lacking)
		feature_fails(feature,
			      perf_is_closed_to_users()
				      ? "run it with sudo, or with CAP_BPF and CAP_PERFMON after "
					"you " PERF_PARANOID_FIX
				      : "run it with sudo, or with CAP_BPF and CAP_PERFMON",
			      "perfbpf lacks %s", lacking);
	else if (denied)
		feature_fails(feature, "run it on the host, or in a privileged container",
			      "a user namespace, seccomp or a security module forbids it");
	else if (result < 0)
		feature_fails(feature,
			      "boot a kernel with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS",
			      "an empty program was refused: %s", strerror(-result));
}

static void try_btf(struct trials *trials, struct feature *feature)
{
	trials->types = kernel_features_read();
	trials->btf = btf__parse_raw(KERNEL_BTF);
	if (!trials->btf)
		feature_fails(feature, "mount sysfs, or boot a kernel with CONFIG_DEBUG_INFO_BTF",
			      "cannot read " KERNEL_BTF ": %s", strerror(errno));
}

static void try_task_storage(struct trials *trials, struct feature *feature)
{
	if (rests_on(feature, trials->can_load, "bpf") &&
	    libbpf_probe_bpf_map_type(BPF_MAP_TYPE_TASK_STORAGE, NULL) != 1)
		feature_fails(feature, NEWER_KERNEL, "the kernel refused such a map");
}

static void try_bpf_allocator(struct trials *trials, struct feature *feature)
{
	if (rests_on(feature, trials->btf, "btf") && !trials->types.allocator)
		feature_fails(feature, NEWER_KERNEL, "the kernel has no struct bpf_mem_alloc");
}

static int load(struct trials *trials, struct error *err)
{
	struct counter_set counters = { 0 };
	struct kernel_features features;

	if (kernel_features_probe(&features, err))
		return -1;
	trials->bpf = programs_open(false, err);
	if (!trials->bpf)
		return -1;
	programs_enable_sockets(trials->bpf, &features);
	uprobes_prepare(trials->bpf->progs.on_heap_call);
	bpf_program__set_autoload(trials->bpf->progs.on_heap_call, true);
	trials->bpf->rodata->settings.explain_waits = true;
	cpu_timers_configure(&(struct cpu_timers){ 0 }, trials->bpf);
	counters_configure(&counters, trials->bpf);

	int result = programs_load(trials->bpf, err) ?: programs_attach(trials->bpf, err);

	counters_close(&counters);
	return result;
}

static void try_programs(struct trials *trials, struct feature *feature)
{
	struct error err;

	if (!rests_on(feature, trials->can_load, "bpf") || !rests_on(feature, trials->btf, "btf") ||
	    !rests_on(feature, trials->types.allocator, "bpf_allocator") || !load(trials, &err))
		return;
	fails_with(feature, "perfbpf -v -- true shows the kernel's reason", &err);
	perfbpf_bpf__destroy(trials->bpf);
	trials->bpf = NULL;
}

static const char *perf_fix(const char *otherwise)
{
	const struct perf_refusal *refusal = perf_refusal();

	return refusal ? refusal->fix : otherwise;
}

static void try_sampling(struct trials *trials, struct feature *feature)
{
	struct cpu_timers timers = { 0 };
	struct error err;

	if (rests_on(feature, trials->bpf, "programs") &&
	    cpu_timers_start(&timers, trials->bpf, TRIAL_HZ, &err))
		fails_with(feature, perf_fix("mount sysfs"), &err);
	cpu_timers_stop(&timers);
}

static void try_perf_buffers(struct trials *trials, struct feature *feature)
{
	struct error err;

	if (!rests_on(feature, trials->can_load, "bpf"))
		return;

	struct map_events *events = map_events_open(&err);

	if (!events)
		fails_with(feature,
			   perf_fix("mount sysfs, and raise ulimit -l or add CAP_IPC_LOCK"), &err);
	map_events_close(events);
}

static void try_socket_tracepoints(struct trials *trials, struct feature *feature)
{
	if (feature_is_switched_off(feature, feature->name) ||
	    !rests_on(feature, trials->btf, "btf"))
		return;
	if (trials->types.socket_tracepoints)
		rests_on(feature, trials->bpf, "programs");
	else
		feature_fails(feature, "boot Linux 6.3 or later",
			      "the kernel has no sock_recv_length or sk_data_ready tracepoint");
}

static void try_uprobes(struct trials *trials, struct feature *feature)
{
	if (!rests_on(feature, trials->bpf, "programs"))
		return;

	int result = probe_try(trials->bpf->progs.on_heap_call);

	if (result)
		feature_fails(feature,
			      uprobes_want_admin(result)
				      ? "run it with sudo, or add CAP_SYS_ADMIN"
				      : "boot a kernel with CONFIG_UPROBE_EVENTS",
			      "a probe in perfbpf itself was refused: %s", strerror(-result));
}

static void try_uprobe_multi(struct trials *trials, struct feature *feature)
{
	if (!feature_is_switched_off(feature, feature->name) &&
	    rests_on(feature, trials->can_load, "bpf") && !uprobes_multi_works())
		feature_fails(feature, "boot Linux 6.10 or later",
			      "the kernel has no such links, or their filter misses threads");
}

static void try_cgroups(struct trials *trials, struct feature *feature)
{
	AUTO_MOUNTS cgroup_mount_vec mounts = cgroup_mounts_read();
	bool version_1 = false, version_2 = false;

	(void)trials;
	vec_for_each(mount, &mounts) {
		version_1 |= mount->hierarchy != 0;
		version_2 |= mount->hierarchy == 0;
	}
	if (version_1 && version_2)
		snprintf(feature->why, sizeof(feature->why), "v1 and v2");
	else if (version_1 || version_2)
		snprintf(feature->why, sizeof(feature->why), "v%d", version_1 ? 1 : 2);
	else
		feature_fails(feature, "mount -t cgroup2 none /sys/fs/cgroup",
			      "no cgroup file system is mounted");
}

static bool has_member(const struct btf *btf, const char *structure, const char *name)
{
	int id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);
	const struct btf_type *type = id > 0 ? btf__type_by_id(btf, id) : NULL;

	for (int i = 0; type && i < btf_vlen(type); i++)
		if (!strcmp(btf__name_by_offset(btf, btf_members(type)[i].name_off), name))
			return true;
	return false;
}

static void try_throttling(struct trials *trials, struct feature *feature)
{
	if (rests_on(feature, trials->btf, "btf") &&
	    !has_member(trials->btf, "cfs_bandwidth", "quota"))
		feature_fails(feature, "boot a kernel with CONFIG_CFS_BANDWIDTH",
			      "the scheduler has no bandwidth fields");
}

static void try_kernel_symbols(struct trials *trials, struct feature *feature)
{
	(void)trials;
	if (!access_to_kernel_symbols())
		feature_fails(feature,
			      privileges_held(CAPABILITY(SYSLOG))
				      ? "set kernel.kptr_restrict below 2"
				      : "run it with sudo, or add CAP_SYSLOG",
			      "/proc/kallsyms gives no addresses");
}

/* Each comes after those that it rests on. A trial finds `feature` marked as working. */
static const struct {
	const char *name;
	void (*trial)(struct trials *trials, struct feature *feature);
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

	if (why)
		feature_fails(feature,
			      perf_fix("use a machine, or a VM with a virtual PMU, whose counters "
				       "are free"),
			      "%s", why);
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
	vec_free(&report->runtimes);
	vec_free(&report->processes);
}
