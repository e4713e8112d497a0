#include "collect/kernel/loader.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "collect/kernel/call_classes.h"
#include "collect/kernel/perf_access.h"
#include "collect/kernel/privileges.h"
#include "util/alloc.h"
#include "util/units.h"

static int print_to_stderr(enum libbpf_print_level level, const char *format, va_list args)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, args);
}

bool feature_is_disabled(const char *name)
{
	const char *list = getenv("PERFBPF_WITHOUT");

	return list && strstr(list, name);
}

static int fail_permission(struct error *err)
{
	if (geteuid() && perf_is_closed_to_users())
		return fail(
			err, ERROR_CANNOT_PROFILE,
			"cannot load BPF programs: permission denied. Run it with sudo, or with "
			"CAP_BPF and CAP_PERFMON after you " PERF_PARANOID_FIX ".");
	return fail(err, ERROR_CANNOT_PROFILE, "cannot load BPF programs: permission denied. %s",
		    geteuid() ? "Run it with sudo, or with CAP_BPF and CAP_PERFMON."
			      : "This root lacks CAP_BPF or CAP_PERFMON, or the kernel is locked "
				"down; run it on the host, or in a privileged container.");
}

int programs_try_empty(void)
{
	const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual BSD/GPL",
					  return_zero, ARRAY_LEN(return_zero), NULL);

	return fd < 0 ? fd : 0;
}

static int check_privilege(struct error *err)
{
	int result = programs_try_empty();

	if (result == -EPERM || result == -EACCES)
		return fail_permission(err);
	if (result)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot load BPF programs: %s. perfbpf needs Linux 6.1 or later, built "
			    "with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS.",
			    strerror(-result));
	return 0;
}

int kernel_features_probe(struct kernel_features *features, struct error *err)
{
	libbpf_set_print(NULL);
	if (check_privilege(err))
		return -1;

	const struct kernel_types types = kernel_types_read();
	struct utsname kernel;

	if (types.failure)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot read the kernel's BTF at " KERNEL_BTF
			    ": %s. Mount sysfs, or boot "
			    "a kernel built with CONFIG_DEBUG_INFO_BTF, as distributions' are.",
			    strerror(types.failure));
	features->socket_tracepoints =
		types.socket_tracepoints && !feature_is_disabled("socket_tracepoints");
	if (types.allocator)
		return 0;
	uname(&kernel);
	return fail(
		err, ERROR_CANNOT_PROFILE,
		"this kernel (%s) is too old: it lacks BPF's memory allocator. Boot Linux 6.1 or "
		"later.",
		kernel.release);
}

struct perfbpf_bpf *programs_open(bool verbose, struct error *err)
{
	libbpf_set_print(verbose ? print_to_stderr : NULL);

	/*
	 * For a type that the kernel lacks, libbpf searches the modules unless it is given a path.
	 * That takes CAP_SYS_ADMIN, and libbpf 1.1 gives up without it.
	 */
	LIBBPF_OPTS(bpf_object_open_opts, options,
		    .btf_custom_path = privileges_held(CAPABILITY(SYS_ADMIN)) ? NULL : KERNEL_BTF);
	struct perfbpf_bpf *bpf = perfbpf_bpf__open_opts(&options);
	struct timespec jiffy;

	if (!bpf) {
		fail(err, ERROR_CANNOT_PROFILE,
		     "cannot open the BPF programs: %s. Run with -v for libbpf's reason.",
		     strerror(errno));
		return NULL;
	}

	struct settings *settings = &bpf->rodata->settings;

	clock_getres(CLOCK_MONOTONIC_COARSE, &jiffy);
	settings->jiffy_ns = jiffy.tv_nsec;
	bpf->rodata->task_settings.own_pid = getpid();
	settings->cpu_count = libbpf_num_possible_cpus();
	call_classes_fill(bpf->rodata->task_settings.call_classes);
	return bpf;
}

void programs_enable_sockets(struct perfbpf_bpf *bpf, const struct kernel_features *features)
{
	bool tracepoints = features->socket_tracepoints;

	bpf_program__set_autoload(bpf->progs.on_socket_read, tracepoints);
	bpf_program__set_autoload(bpf->progs.on_socket_write, tracepoints);
	bpf_program__set_autoload(bpf->progs.on_data_ready, tracepoints);
	bpf_program__set_autoload(bpf->progs.on_socket_syscall, !tracepoints);
	bpf_program__set_autoload(bpf->progs.on_tcp_segment, !tracepoints);
	bpf_program__set_autoload(bpf->progs.on_tcp_destroy, true);
}

bool hook_attach(struct bpf_link **link, const struct bpf_program *program)
{
	*link = *link ?: bpf_program__attach(program);
	return *link;
}

void hook_detach(struct bpf_link **link)
{
	bpf_link__destroy(*link);
	*link = NULL;
}

int programs_load(struct perfbpf_bpf *bpf, struct error *err)
{
	int result = perfbpf_bpf__load(bpf);

	if (result == -EPERM)
		return fail_permission(err);
	if (result)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "the kernel refused the BPF programs: %s. Run with -v for its reason.",
			    strerror(-result));

	malloc_trim(0); /* libbpf has just freed its copy of the kernel's types */

#define HOOK(name) bpf->progs.name, &bpf->links.name
	/* What ends a thing is attached before what begins it. */
	const struct {
		struct bpf_program *program;
		struct bpf_link **link;
	} hooks[] = {
		{ HOOK(on_switch) },	     { HOOK(on_waking) },      { HOOK(on_fork) },
		{ HOOK(on_cgroup_move) },    { HOOK(on_tcp_destroy) }, { HOOK(on_socket_write) },
		{ HOOK(on_socket_syscall) }, { HOOK(on_socket_read) }, { HOOK(on_data_ready) },
		{ HOOK(on_tcp_segment) },    { HOOK(visit_tasks) },
	};
#undef HOOK

	for (size_t i = 0; i < ARRAY_LEN(hooks); i++) {
		if (bpf_program__autoload(hooks[i].program) &&
		    !hook_attach(hooks[i].link, hooks[i].program))
			return fail(err, ERROR_CANNOT_PROFILE,
				    "cannot attach to %s: %s. Run with -v for libbpf's reason.",
				    bpf_program__section_name(hooks[i].program), strerror(errno));
	}
	return 0;
}

struct cpu_counts programs_read_counts(const struct perfbpf_bpf *bpf)
{
	size_t cpus = bpf->rodata->settings.cpu_count;
	AUTO_FREE struct cpu_counts *each = xcalloc(cpus, sizeof(*each));
	struct cpu_counts sum = { 0 };
	__u32 first = 0;

	bpf_map_lookup_elem(bpf_map__fd(bpf->maps.cpu_counts), &first, each);
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		/* Unsigned, since sums of times wrap around on purpose. */
		for (int i = 0; i < TALLIES; i++)
			sum.tallies[i] =
				(__s64)((__u64)sum.tallies[i] + (__u64)each[cpu].tallies[i]);
		for (int i = 0; i < LOSSES; i++)
			sum.losses[i] += each[cpu].losses[i];
	}
	return sum;
}

__u64 programs_missed_events(const struct perfbpf_bpf *bpf)
{
	struct bpf_program *program;
	__u64 missed = 0;

	bpf_object__for_each_program(program, bpf->obj) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);

		/* A missed arrival loses nothing: the socket's own clocks stand in for it. */
		if (program == bpf->progs.on_data_ready || program == bpf->progs.on_tcp_segment)
			continue;
		if (bpf_program__autoload(program) &&
		    !bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
			missed += info.recursion_misses;
	}
	return missed;
}
