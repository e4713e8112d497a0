#include "collect/kernel/perf_events.h"

#include <dirent.h>
#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/cpus.h"
#include "collect/kernel/perf_access.h"
#include "collect/kernel/procfs.h"
#include "profile/profile.h"

#define PROBE_MS 50
#define FIELD(member) "counters." #member, offsetof(struct counters, member)
#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define L1D_READ(result)                                                                           \
	PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_L1D | PERF_COUNT_HW_CACHE_OP_READ << 8 |           \
				    PERF_COUNT_HW_CACHE_RESULT_##result << 16

const struct counter_event counter_events[] = {
	{ "cycles", FIELD(cycles), HARDWARE(CPU_CYCLES), 30000001 },
	{ "instructions", FIELD(instructions), HARDWARE(INSTRUCTIONS), 30000001 },
	{ "cache-references", FIELD(cache_references), HARDWARE(CACHE_REFERENCES), 500009 },
	{ "cache-misses", FIELD(cache_misses), HARDWARE(CACHE_MISSES), 100003 },
	{ "l1d-loads", FIELD(l1d_loads), L1D_READ(ACCESS), 10000019 },
	{ "l1d-misses", FIELD(l1d_misses), L1D_READ(MISS), 500009 },
	{ "branches", FIELD(branches), HARDWARE(BRANCH_INSTRUCTIONS), 5000011 },
	{ "branch-misses", FIELD(branch_misses), HARDWARE(BRANCH_MISSES), 100003 },
	{ "page-faults", FIELD(page_faults), PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 499 },
};

const struct counter_event *counter_event_named(const char *name, struct error *err)
{
	AUTO_FREE char *names = NULL;

	for (size_t i = 0; i < ARRAY_LEN(counter_events); i++) {
		if (!strcmp(counter_events[i].name, name))
			return &counter_events[i];

		AUTO_FREE char *before = names;

		names = xasprintf("%s%s%s", before ?: "", i ? ", " : "", counter_events[i].name);
	}
	fail(err, ERROR_USAGE, "--event: '%.80s' is not an event. Choose one of %s.", name, names);
	return NULL;
}

/*
 * Only the PMUs of cores have a file "cpus"; the others have "cpumask". Intel's list only the CPUs
 * that are online, so a kind of core can have none.
 */
__u32 counter_pmu_of(const char *pmu_root, unsigned int cpu)
{
	DIR *folder = opendir(pmu_root);
	unsigned int kinds = 0;
	__u32 type = 0;

	if (!folder)
		return 0;
	for (const struct dirent *pmu; (pmu = readdir(folder));) {
		AUTO_FREE char *path = xasprintf("%s/%s", pmu_root, pmu->d_name);
		AUTO_FCLOSE FILE *cpus = file_open(path, "cpus");
		AUTO_FREE char *number = cpus ? file_line(path, "type", "") : NULL;

		kinds += cpus != NULL;
		for_each_line(list, cpus)
			if (number && cpu_list_has(list, cpu))
				type = (__u32)strtoul(number, NULL, 10);
	}
	closedir(folder);
	return kinds > 1 ? type : 0;
}

/* With PERFBPF_STAND_INS, for tests on machines without counters: sound, absurd, stuck, missing. */
static const __u64 stand_ins[COUNTERS] = {
	[COUNTER_CYCLES] = PERF_COUNT_SW_CPU_CLOCK,
	[COUNTER_INSTRUCTIONS] = PERF_COUNT_SW_CPU_CLOCK,
	[COUNTER_CACHE_REFERENCES] = PERF_COUNT_SW_PAGE_FAULTS,
	[COUNTER_CACHE_MISSES] = PERF_COUNT_SW_CPU_CLOCK,
	[COUNTER_L1D_LOADS] = PERF_COUNT_SW_DUMMY,
	[COUNTER_L1D_MISSES] = UINT32_MAX,
	[COUNTER_BRANCHES] = UINT32_MAX,
	[COUNTER_BRANCH_MISSES] = UINT32_MAX,
};

/* In kernel mode they would also count perfbpf's own hooks, and other processes' interrupts. */
struct perf_event_attr counter_attr(enum counter counter)
{
	bool stand_in = getenv("PERFBPF_STAND_INS");

	return (struct perf_event_attr){
		.type = stand_in ? PERF_TYPE_SOFTWARE : counter_events[counter].type,
		.config = stand_in ? stand_ins[counter] : counter_events[counter].config,
		.exclude_kernel = true,
	};
}

/*
 * Intel's hybrid processors need the PMU named in the event. Older arm64 kernels refuse that, and
 * find a CPU's PMU by themselves.
 */
int counter_open(struct perf_event_attr attr, unsigned int cpu, __u32 pmu)
{
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

	struct perf_event_attr named = attr;

	named.config |= (__u64)pmu << PERF_PMU_TYPE_SHIFT;

	int fd = pmu && attr.type != PERF_TYPE_SOFTWARE ? perf_open(named, -1, (int)cpu) : -1;

	return fd >= 0 ? fd : perf_open(attr, -1, (int)cpu);
}

static const char *open_failure(int result)
{
	bool denied = result == -EACCES || result == -EPERM || result == -ENOSYS;
	const struct perf_refusal *refusal = denied ? perf_refusal() : NULL;

	if (refusal)
		return refusal->why;
	switch (-result) {
	case ENOENT:
	case ENODEV:
	case EINVAL:
		return "this machine exposes no such hardware counter";
	case EOPNOTSUPP:
		return "this machine's counters cannot sample, or cannot tell user from kernel "
		       "mode";
	case EACCES:
	case EPERM:
		return "a security module or the hypervisor forbids the counter";
	case EBUSY:
		return "another program has the counters to itself";
	case EMFILE:
		return "perfbpf is out of file descriptors; raise ulimit -n";
	default:
		return "the kernel refused to open the counter";
	}
}

const char *counter_failure_on(const int *results, unsigned int cpus)
{
	bool opened = false;
	int failure = -ENODEV;

	for (unsigned int cpu = 0; cpu < cpus; cpu++) {
		if (results[cpu] >= 0)
			opened = true;
		else if (results[cpu] != -ENODEV)
			failure = results[cpu];
	}
	if (opened && failure == -ENODEV)
		return NULL;
	if (opened && (failure == -ENOENT || failure == -EINVAL))
		return "only some of this machine's kinds of core have the counter";
	return open_failure(failure);
}

const char *counter_probe(enum counter counter)
{
	struct perf_event_attr attr = counter_attr(counter);
	unsigned int cpu = (unsigned int)sched_getcpu();

	attr.exclude_kernel = false;

	AUTO_CLOSE int fd = counter_open(attr, cpu, counter_pmu_of(PMU_ROOT, cpu));
	struct counter_reading reading = { 0 };

	if (fd < 0)
		return open_failure(fd);
	/* A rare event, or a counter that takes turns, needs more than the first millisecond. */
	for (int ms = 0; ms < PROBE_MS && !reading.count; ms++) {
		usleep(1000);
		if (read(fd, &reading, sizeof(reading)) != sizeof(reading))
			break;
	}
	if (!reading.running_ns)
		return "other programs hold all of the processor's counters";
	return reading.count ? NULL : "the counter is stuck at 0";
}
