/* Counters on a constructed hybrid processor, whose kernel is __wrap_syscall(). */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "collect/kernel/perf_events.h"
#include "collect/signals/counters/set.h"
#include "util/alloc.h"

#include <cmocka.h>

#define CPU_IDS 8 /* 0 to 3 are performance cores, and the others efficiency cores */
#define CORE_PMU 4
#define ATOM_PMU 10
#define ALL_COUNTERS ((1U << COUNTERS) - 1)

static unsigned int online_mask;
static bool atom_lacks_caches;

/* Of perf_event_open(): 0 or an errno, with the checks in the order that Linux has on x86. */
static int answer(const struct perf_event_attr *attr, int cpu)
{
	__u64 pmu = attr->config >> PERF_PMU_TYPE_SHIFT ?: CORE_PMU;

	if (cpu < 0 || cpu >= CPU_IDS)
		return EINVAL;
	if (attr->type == PERF_TYPE_SOFTWARE)
		return online_mask >> cpu & 1 ? 0 : ENODEV;
	if (!(online_mask >> cpu & 1) || pmu != (cpu < 4 ? CORE_PMU : ATOM_PMU))
		return ENOENT;
	return atom_lacks_caches && pmu == ATOM_PMU && attr->type == PERF_TYPE_HW_CACHE ? ENOENT
											: 0;
}

/* The linker's --wrap sends every syscall() here. */
long __wrap_syscall(long number, const struct perf_event_attr *attr, pid_t pid, int cpu);

long __wrap_syscall(long number, const struct perf_event_attr *attr, pid_t pid, int cpu)
{
	assert_int_equal(number, SYS_perf_event_open);
	assert_int_equal(pid, -1);
	errno = answer(attr, cpu);
	return errno ? -1 : open("/dev/null", O_RDONLY | O_CLOEXEC);
}

static void write_file(const char *root, const char *pmu, const char *name, const char *text)
{
	AUTO_FREE char *folder = xasprintf("%s/%s", root, pmu);
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	mkdir(folder, 0700);

	AUTO_FCLOSE FILE *file = fopen(path, "we");

	assert_non_null(file);
	fputs(text, file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status;
	(void)kind;
	(void)place;
	return remove(path);
}

static int make_root(void **state)
{
	*state = mkdtemp(xstrdup("/tmp/perfbpf-test-XXXXXX"));
	atom_lacks_caches = false;
	return *state ? 0 : -1;
}

static int remove_root(void **state)
{
	AUTO_FREE char *root = *state;

	return nftw(root, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static void test_each_kind_of_core_gets_its_own_pmu(void **state)
{
	const char *root = *state;

	write_file(root, "uncore_imc", "cpumask", "0\n");
	write_file(root, "uncore_imc", "type", "20\n");
	write_file(root, "cpu_core", "cpus", "0-3,8\n");
	write_file(root, "cpu_core", "type", "4\n");
	assert_int_equal(counter_pmu_of(root, 0), 0);
	write_file(root, "cpu_atom", "cpus", "4-7,9-11\n");
	write_file(root, "cpu_atom", "type", "10\n");
	for (unsigned int cpu = 0; cpu < 12; cpu++)
		assert_int_equal(counter_pmu_of(root, cpu), cpu < 4 || cpu == 8 ? 4 : 10);
	assert_int_equal(counter_pmu_of(root, 12), 0);
}

struct machine {
	const char *possible, *core_cpus, *atom_cpus; /* as in sysfs */
	unsigned int online_mask;
};

static __u32 open_on(const char *root, struct machine machine, struct counter_set *set)
{
	AUTO_FREE char *possible = xasprintf("%s/system/possible", root);

	online_mask = machine.online_mask;
	write_file(root, "system", "possible", machine.possible);
	write_file(root, "cpu_core", "cpus", machine.core_cpus);
	write_file(root, "cpu_core", "type", "4\n");
	write_file(root, "cpu_atom", "cpus", machine.atom_cpus);
	write_file(root, "cpu_atom", "type", "10\n");
	return counters_open(set, possible, root);
}

static void assert_counts_on_each_online_cpu(const char *root, struct machine machine)
{
	struct counter_set set = { 0 };

	assert_int_equal(open_on(root, machine, &set), ALL_COUNTERS);
	for (int counter = 0; counter < COUNTERS; counter++) {
		unsigned int counted_mask = 0;

		for (unsigned int cpu = 0; cpu < set.cpus; cpu++)
			counted_mask |= set.fds[COUNTERS * cpu + counter] >= 0 ? 1U << cpu : 0;
		assert_int_equal(counted_mask, machine.online_mask);
	}
	counters_close(&set);
}

static void test_an_offline_cpu_of_either_kind_costs_no_counter(void **state)
{
	assert_counts_on_each_online_cpu(*state,
					 (struct machine){ "0-7\n", "0-3\n", "4-7\n", 0xff });
	assert_counts_on_each_online_cpu(*state,
					 (struct machine){ "0-7\n", "1-3\n", "4-7\n", 0xfe });
	assert_counts_on_each_online_cpu(*state,
					 (struct machine){ "0-7\n", "0-3\n", "4,6-7\n", 0xdf });
}

static void test_a_kind_of_core_may_be_wholly_offline(void **state)
{
	assert_counts_on_each_online_cpu(*state, (struct machine){ "0-7\n", "\n", "4-7\n", 0xf0 });
	assert_counts_on_each_online_cpu(*state, (struct machine){ "0-7\n", "", "4-7\n", 0xf0 });
	atom_lacks_caches = true;
	assert_counts_on_each_online_cpu(*state, (struct machine){ "0-7\n", "0-3\n", "\n", 0x0f });
}

static void test_impossible_cpus_are_passed_over(void **state)
{
	assert_counts_on_each_online_cpu(*state,
					 (struct machine){ "0-1,6-7\n", "0-1\n", "6-7\n", 0xc3 });
	assert_counts_on_each_online_cpu(*state,
					 (struct machine){ "0-63\n", "0-3\n", "4-7\n", 0xff });
}

static void test_a_counter_that_an_online_kind_of_core_lacks_stays_closed(void **state)
{
	struct counter_set set = { 0 };

	atom_lacks_caches = true;
	assert_int_equal(open_on(*state, (struct machine){ "0-7\n", "0-3\n", "4\n", 0x1f }, &set),
			 ALL_COUNTERS & ~(1U << COUNTER_L1D_LOADS | 1U << COUNTER_L1D_MISSES));
	assert_non_null(strstr(set.health[COUNTER_L1D_LOADS].failure, "kinds of core"));
	counters_close(&set);
}

#define IN_A_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_root, remove_root)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_A_FOLDER(test_each_kind_of_core_gets_its_own_pmu),
		IN_A_FOLDER(test_an_offline_cpu_of_either_kind_costs_no_counter),
		IN_A_FOLDER(test_a_kind_of_core_may_be_wholly_offline),
		IN_A_FOLDER(test_impossible_cpus_are_passed_over),
		IN_A_FOLDER(test_a_counter_that_an_online_kind_of_core_lacks_stays_closed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
