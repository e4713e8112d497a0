#include "collect/kernel/loader.h"

#include <errno.h>
#include <linux/btf.h>
#include <malloc.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "collect/kernel/perf_access.h"
#include "collect/kernel/privileges.h"
#include "collect/kernel/syscalls.h"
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

/* Each name in the table lies between two zero bytes. */
#define HAS_NAME(names, size, name) (memmem(names, size, "\0" name, sizeof("\0" name)) != NULL)

/* Only the BTF's table of names is read: parsing its types takes several times as long. */
struct kernel_features kernel_features_read(void)
{
	AUTO_FCLOSE FILE *file = fopen(KERNEL_BTF, "re");
	struct btf_header header;

	if (!file)
		return (struct kernel_features){ .failure = errno };
	if (fread(&header, sizeof(header), 1, file) != 1 || header.magic != BTF_MAGIC ||
	    fseek(file, (long)header.hdr_len + header.str_off, SEEK_SET))
		return (struct kernel_features){ .failure = EPROTO };

	size_t size = header.str_len;
	AUTO_FREE char *names = malloc(size);

	if (!names || fread(names, size, 1, file) != 1)
		return (struct kernel_features){ .failure = names ? EPROTO : ENOMEM };
	return (struct kernel_features){
		.allocator = HAS_NAME(names, size, "bpf_mem_alloc"),
		.socket_tracepoints = HAS_NAME(names, size, "btf_trace_sock_recv_length") &&
				      HAS_NAME(names, size, "btf_trace_sk_data_ready"),
	};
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

int programs_load_empty(enum bpf_prog_type type, enum bpf_attach_type attach_type)
{
	const struct bpf_insn return_zero[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);

	return bpf_prog_load(type, NULL, "Dual BSD/GPL", return_zero, ARRAY_LEN(return_zero),
			     &options);
}

int kernel_features_probe(struct kernel_features *features, struct error *err)
{
	libbpf_set_print(NULL);

	AUTO_CLOSE int empty = programs_load_empty(BPF_PROG_TYPE_RAW_TRACEPOINT, 0);

	if (empty == -EPERM || empty == -EACCES)
		return fail_permission(err);
	if (empty < 0)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot load BPF programs: %s. perfbpf needs Linux 6.1 or later, built "
			    "with CONFIG_BPF_SYSCALL and CONFIG_BPF_EVENTS.",
			    strerror(-empty));

	struct utsname kernel;

	*features = kernel_features_read();
	if (features->failure)
		return fail(err, ERROR_CANNOT_PROFILE,
			    "cannot read the kernel's BTF at " KERNEL_BTF
			    ": %s. Mount sysfs, or boot "
			    "a kernel built with CONFIG_DEBUG_INFO_BTF, as distributions' are.",
			    strerror(features->failure));
	features->socket_tracepoints &= !feature_is_disabled("socket_tracepoints");
	if (features->allocator)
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
	bpf_program__set_autoload(bpf->progs.on_tcp_consumed, tracepoints);
	bpf_program__set_autoload(bpf->progs.on_socket_syscall, !tracepoints);
	bpf_program__set_autoload(bpf->progs.on_tcp_segment, !tracepoints);
	bpf_program__set_autoload(bpf->progs.on_tcp_destroy, true);
	bpf_program__set_autoload(bpf->progs.on_tcp_state, true);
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

void ring_size_for_machine(const struct perfbpf_bpf *bpf, struct bpf_map *ring, __u32 bytes,
			   __u32 cpus)
{
	const __u32 largest_bytes = 16U << 20;

	for (; cpus < bpf->rodata->settings.cpu_count && bytes < largest_bytes; cpus *= 2)
		bytes *= 2;
	bpf_map__set_max_entries(ring, bytes);
}

struct ring_buffer *ring_open(const struct bpf_map *map, ring_buffer_sample_fn on_record,
			      void *context, struct error *err)
{
	struct ring_buffer *ring = ring_buffer__new(bpf_map__fd(map), on_record, context, NULL);

	if (!ring)
		fail(err, ERROR_CANNOT_PROFILE,
		     "cannot map the ring buffer: %s. Run with -v for libbpf's reason.",
		     strerror(errno));
	return ring;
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
	return 0;
}

int programs_attach(struct perfbpf_bpf *bpf, struct error *err)
{
#define HOOK(name) bpf->progs.name, &bpf->links.name
	/* What ends a thing is attached before what begins it. */
	const struct {
		struct bpf_program *program;
		struct bpf_link **link;
	} hooks[] = {
		{ HOOK(on_switch) },	     { HOOK(on_waking) },      { HOOK(on_fork) },
		{ HOOK(on_cgroup_move) },    { HOOK(on_tcp_destroy) }, { HOOK(on_socket_write) },
		{ HOOK(on_socket_syscall) }, { HOOK(on_socket_read) }, { HOOK(on_data_ready) },
		{ HOOK(on_tcp_segment) },    { HOOK(on_tcp_state) },   { HOOK(visit_tasks) },
		{ HOOK(survey_tasks) },	     { HOOK(on_new_task) },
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
		for (int i = 0; i < COSTS; i++) {
			sum.costs[i].runs += each[cpu].costs[i].runs;
			sum.costs[i].ns += each[cpu].costs[i].ns;
		}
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
