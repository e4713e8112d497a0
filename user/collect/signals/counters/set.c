#include "collect/signals/counters/set.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "collect/kernel/cpus.h"
#include "collect/kernel/loader.h"
#include "collect/kernel/perf_events.h"
#include "util/alloc.h"

#define MAX_PROCESSES 65536

/* Some kernels know the helper and refuse every call of it, so only a whole call tells. */
static bool kernel_reads_times(void)
{
	const __s32 size = sizeof(struct counter_reading);
	AUTO_CLOSE int map = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NULL, sizeof(__u32),
					    sizeof(__u32), 1, NULL);
	const struct bpf_insn call[] = {
		/* NOLINTNEXTLINE(misc-redundant-expression): two of the three are 0 */
		{ BPF_LD | BPF_DW | BPF_IMM, BPF_REG_1, BPF_PSEUDO_MAP_FD, 0, map },
		{ 0 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_3,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .dst_reg = BPF_REG_3, .imm = size },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_4, .imm = size },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_perf_event_read_value },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	AUTO_CLOSE int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual BSD/GPL",
					       call, ARRAY_LEN(call), NULL);

	return program >= 0 && !feature_is_disabled("counter_times");
}

static void close_counter(struct counter_set *set, enum counter counter)
{
	for (unsigned int cpu = 0; cpu < set->cpus; cpu++) {
		int *fd = &set->fds[COUNTERS * cpu + counter];

		if (*fd >= 0)
			close(*fd);
		*fd = -1;
	}
}

/* Returns the reason if it fails. */
static const char *open_counter(struct counter_set *set, enum counter counter,
				const cpu_vec *online, const __u32 *pmus)
{
	AUTO_FREE int *results = xcalloc(set->cpus, sizeof(*results));

	for (unsigned int cpu = 0; cpu < set->cpus; cpu++)
		results[cpu] = -ENODEV;
	vec_for_each(cpu, online)
		results[*cpu] = counter_open(counter_attr(counter), *cpu, pmus[*cpu]);
	for (unsigned int cpu = 0; cpu < set->cpus; cpu++)
		set->fds[COUNTERS * cpu + counter] = results[cpu];

	const char *failure = counter_failure_on(results, set->cpus);

	if (failure)
		close_counter(set, counter);
	return failure;
}

__u32 counters_open(struct counter_set *set, const char *possible_path, const char *pmu_root)
{
	cpu_vec online = cpus_online(possible_path);
	unsigned int cpus = online.len ? online.items[online.len - 1] + 1 : 1;
	AUTO_FREE __u32 *pmus = xcalloc(cpus, sizeof(*pmus));
	__u32 opened = 0;

	set->cpus = cpus;
	set->fds = xcalloc((size_t)COUNTERS * cpus, sizeof(*set->fds));
	vec_for_each(cpu, &online)
		pmus[*cpu] = counter_pmu_of(pmu_root, *cpu);
	for (int i = 0; i < COUNTERS; i++) {
		set->health[i].failure = open_counter(set, i, &online, pmus);
		opened |= set->health[i].failure ? 0 : 1U << i;
	}
	vec_free(&online);
	return opened;
}

void counters_configure(struct counter_set *set, struct perfbpf_bpf *bpf)
{
	struct counter_settings *settings = &bpf->rodata->counter_settings;

	if (feature_is_disabled("hardware_counters")) {
		for (int i = 0; i < COUNTERS; i++)
			set->health[i].failure = "PERFBPF_WITHOUT turns the counters off";
		return;
	}
	settings->opened = counters_open(set, POSSIBLE_CPUS, PMU_ROOT);
	if (!settings->opened)
		return;
	set->bpf = bpf;
	settings->reads_times = kernel_reads_times();
	bpf_map__set_max_entries(bpf->maps.counter_fds, COUNTERS * set->cpus);
	bpf_map__set_max_entries(bpf->maps.counter_sums, MAX_PROCESSES);
	bpf_program__set_autoload(bpf->progs.on_counted_switch, true);
	bpf_program__set_autoload(bpf->progs.on_window_edge, true);
}

static int fail_attaching(struct error *err)
{
	return fail(err, ERROR_CANNOT_PROFILE,
		    "cannot attach to the hardware counters: %s. Set "
		    "PERFBPF_WITHOUT=hardware_counters to do without them.",
		    strerror(errno));
}

int counters_attach(struct counter_set *set, struct error *err)
{
	struct perfbpf_bpf *bpf = set->bpf;

	if (!bpf)
		return 0;
	for (__u32 i = 0; i < COUNTERS * set->cpus; i++)
		if (set->fds[i] >= 0 && bpf_map_update_elem(bpf_map__fd(bpf->maps.counter_fds), &i,
							    &set->fds[i], BPF_ANY))
			return fail_attaching(err);
	return hook_attach(&bpf->links.on_counted_switch, bpf->progs.on_counted_switch)
		       ? 0
		       : fail_attaching(err);
}

/* A thread that is on a CPU may not switch for the whole window. An offline CPU just refuses. */
void counters_run(const struct counter_set *set, bool running)
{
	if (!set->bpf)
		return;
	set->bpf->bss->counters_running = running;
	for (unsigned int cpu = 0; cpu < set->cpus; cpu++) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		bpf_prog_test_run_opts(bpf_program__fd(set->bpf->progs.on_window_edge), &run);
	}
}

void counters_close(struct counter_set *set)
{
	for (int i = 0; i < COUNTERS; i++)
		close_counter(set, i);
	free(set->fds);
}
