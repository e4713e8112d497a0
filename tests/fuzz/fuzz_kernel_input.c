/* The input as every file of /proc, /sys and the cgroups, as a perf record, and as pauses. */
#include <string.h>

#include "collect/cgroups/quota.h"
#include "collect/kernel/perf_events.h"
#include "collect/kernel/procfs.h"
#include "collect/kernel/resident.h"
#include "collect/signals/gc/log.h"
#include "collect/signals/limits/stack.h"
#include "collect/stacks/map_record.h"
#include "util/alloc.h"
#include "util/units.h"

#define PID 0x7fffffff /* above any pid_max */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The linker's --wrap sends every fopen() here. libFuzzer's own come between the runs. */
FILE *__wrap_fopen(const char *path, const char *mode);
FILE *__real_fopen(const char *path, const char *mode);

static _Thread_local const uint8_t *every_file;
static size_t every_file_size;

FILE *__wrap_fopen(const char *path, const char *mode)
{
	if (every_file && mode[0] == 'r')
		return fmemopen((void *)every_file, every_file_size, "r");
	return __real_fopen(path, mode);
}

/* In place of thread_table.c, which needs the BPF programs. */
struct member *thread_table_find(const struct thread_table *threads, __u64 process_id)
{
	return NULL;
}

static void read_process(void)
{
	int64_t bytes[PAGE_KINDS] = { 0 };
	struct memory_reading reading;

	procfs_number(PID, "status", "Tgid");
	procfs_own_pid(PID);
	procfs_steal_s();
	procfs_listen_overflows(PID);
	procfs_clock_offset_ns();
	memory_is_forked(PID);
	memory_add_proportional(PID, bytes);
	if (memory_read(PID, &reading) && memory_resident_bytes(&reading) < 0)
		abort();
}

static void read_limits(void)
{
	AUTO_PLACES cgroup_place_vec places = cgroup_places_of(PID);
	AUTO_MOUNTS cgroup_mount_vec mounts = cgroup_mounts_read();
	const struct cgroup_place *cpu = cgroup_place_for(&places, "cpu");
	struct limits_reader reader = { 0 };
	struct limits limits = { 0 };

	if (cpu && cgroup_cpu_quotas(&mounts, cpu).tightest < 0)
		abort();
	cgroup_memory_limit_bytes(PID);
	limits_read(&reader, &(pid_t){ PID }, 1, &limits);
	if (limits.cgroup_memory.used < 0 || limits.tasks.used < 0)
		abort();
	limits_reader_free(&reader);
}

static void read_stack_limits(void)
{
	struct stack_record record = {
		.subject = { .process_id = (uint64_t)PID << 32, .tid = PID, .in_target = true },
		.top = 0x8000,
	};
	struct deep_stacks stacks = { 0 };

	deep_stacks_add(&stacks, &record);
	deep_stacks_find_limits(&stacks);
}

static void parse_record(const uint8_t *data, size_t size)
{
	AUTO_FREE struct perf_event_header *header = memcpy(xcalloc(size, 1), data, size);
	struct map_event event;
	uint64_t lost = 0;

	if (size < sizeof(*header) || size > UINT16_MAX)
		return;
	header->size = (uint16_t)size;
	if (map_record_parse(header, &event, &lost))
		free(event.mapping.path);
}

static void log_pauses(const uint8_t *data, size_t size)
{
	struct profile profile = { 0 };
	struct pause_log log = { 0 };
	struct pause_event event;
	size_t count = size / sizeof(event);

	for (size_t i = 0; i < count; i++) {
		memcpy(&event, data + i * sizeof(event), sizeof(event));
		pause_log_add(&log, &event);
	}
	pause_log_report(&log, &profile);
	if ((size_t)profile.pauses.count != count ||
	    pause_log_overlap_ms(&log, 0, 0, NS_PER_S) > MS_PER_S)
		abort();
	pause_log_free(&log);
	profile_free(&profile);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	every_file = data;
	every_file_size = size;
	read_process();
	read_limits();
	read_stack_limits();
	counter_pmu_of("/", 3); /* any folder's entries will do for the PMUs */
	every_file = NULL;
	parse_record(data, size);
	log_pauses(data, size);
	return 0;
}
