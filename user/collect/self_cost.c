#include "collect/self_cost.h"

#include <math.h>

#include "collect/kernel/map_walk.h"
#include "collect/kernel/procfs.h"
#include "util/alloc.h"
#include "util/clock.h"

/* What one event adds to the target's CPU time; docs/performance.md has the method. */
#define REQUEST_NS 1000.0
#define SWITCH_NS 1000.0
#define SYSCALL_HOOK_NS 200.0
#define SAMPLE_NS 15000.0
#define SNAPSHOT_NS 10000.0

static bool count_entry(const void *key, const void *value, void *count)
{
	(void)key;
	(void)value;
	++*(int64_t *)count;
	return false;
}

static int64_t map_bytes(const struct bpf_map *map)
{
	const int64_t bucket_bytes = 16, entry_header_bytes = 64;
	AUTO_FREE char *name = xasprintf("fdinfo/%d", bpf_map__fd(map));
	int64_t bytes = procfs_number(0, name, "memlock"), entries = 0;
	int64_t capacity = bpf_map__max_entries(map), value_bytes = bpf_map__value_size(map);

	/* A ring buffer is mapped, and so part of the resident set already. */
	if (bytes < 0 || bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
		return 0;
	if (!(bpf_map__map_flags(map) & BPF_F_NO_PREALLOC) || bytes < capacity * value_bytes)
		return bytes;
	/* Before 6.4 the kernel gives what a full map would take. */
	map_walk(map, count_entry, &entries);
	return capacity * bucket_bytes + entries * (entry_header_bytes + value_bytes);
}

static int64_t memory_bytes(const struct perfbpf_bpf *bpf, const char *which)
{
	int64_t bytes = procfs_number(0, "status", which) * 1024;
	const struct bpf_map *map;

	if (bytes < 0)
		return UNKNOWN_COUNT;
	bpf_object__for_each_map(map, bpf->obj)
		bytes += map_bytes(map);
	return bytes;
}

struct costs costs_of(const struct cpu_counts *counts, double heap_probe_ns,
		      const struct profile *profile)
{
	const __s64 *tallies = counts->tallies;
	__s64 timed = profile->requests.count - tallies[TALLY_UNTIMED] +
		      tallies[TALLY_UPSTREAM_ROUND_TRIPS];
	struct costs costs = { {
		[COST_SYSCALLS] = SYSCALL_HOOK_NS * (double)tallies[TALLY_TARGET_SYSCALL_HOOKS],
		[COST_HEAP] = heap_probe_ns * (double)tallies[TALLY_HEAP_PROBES],
		[COST_CPU_STACKS] = SAMPLE_NS * (double)tallies[TALLY_CPU_SAMPLES],
		[COST_WAIT_STACKS] = SNAPSHOT_NS * (double)tallies[TALLY_WAIT_SNAPSHOTS],
		[COST_REQUIRED] = REQUEST_NS * fmax((double)timed, 0) +
				  SWITCH_NS * (double)profile->counters.context_switches +
				  (double)tallies[TALLY_COUNTER_READ_NS],
	} };

	for (int cost = 0; cost < COSTS; cost++)
		costs.of_s[cost] /= NS_PER_S;
	return costs;
}

double costs_total_s(const struct costs *costs)
{
	double total_s = 0;

	for (int cost = 0; cost < COSTS; cost++)
		total_s += costs->of_s[cost];
	return total_s;
}

void self_cost_report(const struct perfbpf_bpf *bpf, const struct cpu_counts *counts,
		      double heap_probe_ns, struct profile *profile)
{
	profile->self_cost.cpu_s = (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) +
					    bpf->bss->task_control.keepers_cpu_ns) /
				   NS_PER_S;
	profile->self_cost.rss_bytes = memory_bytes(bpf, "VmHWM");
	if (profile->self_cost.rss_bytes == UNKNOWN_COUNT)
		profile_unavailable(profile, "self_cost.rss_bytes", "/proc is not mounted");
	if (profile->cpu.seconds > 0) {
		struct costs costs = costs_of(counts, heap_probe_ns, profile);

		profile->self_cost.target_overhead =
			fmin(1, costs_total_s(&costs) / profile->cpu.seconds);
		return;
	}
	profile->self_cost.target_overhead = NAN;
	profile_unavailable(profile, "self_cost.target_overhead", "the target used no CPU");
}

void self_cost_so_far(const struct perfbpf_bpf *bpf, const struct cpu_counts *counts,
		      double heap_probe_ns, struct profile *interval)
{
	self_cost_report(bpf, counts, heap_probe_ns, interval);
	interval->self_cost.rss_bytes = memory_bytes(bpf, "VmRSS");
}
