#include "collect/features/trials.h"

#include <errno.h>
#include <mntent.h>
#include <string.h>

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

#define NEWER_KERNEL "boot Linux 6.1 or later"
#define TRIAL_HZ 99

void feature_fails(struct feature *feature, const char *fix, const char *why_format, ...)
{
	va_list arguments;

	feature->state = FEATURE_FAILS;
	feature->fix = fix;
	va_start(arguments, why_format);
	vsnprintf(feature->why, sizeof(feature->why), why_format, arguments);
	va_end(arguments);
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

bool feature_is_switched_off(struct feature *feature, const char *name)
{
	bool off = feature_is_disabled(name);

	if (off)
		feature_fails(feature, "unset PERFBPF_WITHOUT", "PERFBPF_WITHOUT names it");
	return off;
}

void try_bpf(struct trials *trials, struct feature *feature)
{
	AUTO_FREE char *lacking = privileges_lacking(CAPABILITY(BPF) | CAPABILITY(PERFMON));
	int result = programs_try_empty();
	bool denied = result == -EPERM || result == -EACCES;

	trials->can_load = !result;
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
	else if (result)
		feature_fails(feature,
			      "boot a kernel with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS",
			      "an empty program was refused: %s", strerror(-result));
}

void try_btf(struct trials *trials, struct feature *feature)
{
	trials->btf = btf__parse_raw(KERNEL_BTF);
	if (!trials->btf)
		feature_fails(feature, "mount sysfs, or boot a kernel with CONFIG_DEBUG_INFO_BTF",
			      "cannot read " KERNEL_BTF ": %s", strerror(errno));
}

void try_task_storage(struct trials *trials, struct feature *feature)
{
	if (rests_on(feature, trials->can_load, "bpf") &&
	    libbpf_probe_bpf_map_type(BPF_MAP_TYPE_TASK_STORAGE, NULL) != 1)
		feature_fails(feature, NEWER_KERNEL, "the kernel refused such a map");
}

void try_bpf_allocator(struct trials *trials, struct feature *feature)
{
	if (rests_on(feature, trials->btf, "btf") && !kernel_types_read().allocator)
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

	int result = programs_load(trials->bpf, err);

	counters_close(&counters);
	return result;
}

void try_programs(struct trials *trials, struct feature *feature)
{
	struct error err;

	if (!rests_on(feature, trials->can_load, "bpf") || !rests_on(feature, trials->btf, "btf") ||
	    !rests_on(feature, kernel_types_read().allocator, "bpf_allocator") ||
	    !load(trials, &err))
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

void try_sampling(struct trials *trials, struct feature *feature)
{
	struct cpu_timers timers = { 0 };
	struct error err;

	if (rests_on(feature, trials->bpf, "programs") &&
	    cpu_timers_start(&timers, trials->bpf, TRIAL_HZ, &err))
		fails_with(feature, perf_fix("mount sysfs, and raise ulimit -n"), &err);
	cpu_timers_stop(&timers);
}

void try_perf_buffers(struct trials *trials, struct feature *feature)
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

void try_socket_tracepoints(struct trials *trials, struct feature *feature)
{
	if (feature_is_switched_off(feature, feature->name) ||
	    !rests_on(feature, trials->btf, "btf"))
		return;
	if (kernel_types_read().socket_tracepoints)
		rests_on(feature, trials->bpf, "programs");
	else
		feature_fails(feature, "boot Linux 6.3 or later",
			      "the kernel has no sock_recv_length or sk_data_ready tracepoint");
}

void try_uprobes(struct trials *trials, struct feature *feature)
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

void try_uprobe_multi(struct trials *trials, struct feature *feature)
{
	if (!feature_is_switched_off(feature, feature->name) &&
	    rests_on(feature, trials->can_load, "bpf") && !uprobes_multi_works())
		feature_fails(feature, "boot Linux 6.10 or later",
			      "the kernel has no such links, or their filter misses threads");
}

void try_cgroups(struct trials *trials, struct feature *feature)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	bool version_1 = false, version_2 = false;

	(void)trials;
	for (const struct mntent *mount; mounts && (mount = getmntent(mounts));) {
		version_1 |= !strcmp(mount->mnt_type, "cgroup");
		version_2 |= !strcmp(mount->mnt_type, "cgroup2");
	}
	if (mounts)
		endmntent(mounts);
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

void try_throttling(struct trials *trials, struct feature *feature)
{
	if (rests_on(feature, trials->btf, "btf") &&
	    !has_member(trials->btf, "cfs_bandwidth", "quota"))
		feature_fails(feature, "boot a kernel with CONFIG_CFS_BANDWIDTH",
			      "the scheduler has no bandwidth fields");
}

void try_kernel_symbols(struct trials *trials, struct feature *feature)
{
	(void)trials;
	if (!access_to_kernel_symbols())
		feature_fails(feature,
			      privileges_held(CAPABILITY(SYSLOG))
				      ? "set kernel.kptr_restrict below 2"
				      : "run it with sudo, or add CAP_SYSLOG",
			      "/proc/kallsyms gives no addresses");
}
