#include "collect/self_cost.h"

#include <math.h>

#include "collect/kernel/map_walk.h"
#include "collect/kernel/procfs.h"
#include "util/alloc.h"
#include "util/clock.h"

static int64_t map_bytes(const struct bpf_map *map)
{
	const int64_t bucket_bytes = 16, entry_header_bytes = 64;
	AUTO_FREE char *name = xasprintf("fdinfo/%d", bpf_map__fd(map));
	int64_t bytes = procfs_number(0, name, "memlock");
	int64_t capacity = bpf_map__max_entries(map), value_bytes = bpf_map__value_size(map);

	/* A ring buffer is mapped, and so part of the resident set already. */
	if (bytes < 0 || bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF)
		return 0;
	if (!(bpf_map__map_flags(map) & BPF_F_NO_PREALLOC) || bytes < capacity * value_bytes)
		return bytes;
	/* Before 6.4 the kernel gives what a full map would take. */
	return capacity * bucket_bytes +
	       (int64_t)map_count(map) * (entry_header_bytes + value_bytes);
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

void self_cost_report(const struct perfbpf_bpf *bpf, double added_s, struct profile *profile)
{
	profile->self_cost.cpu_s = (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) +
					    bpf->bss->task_control.keepers_cpu_ns) /
				   NS_PER_S;
	profile->self_cost.rss_bytes = memory_bytes(bpf, "VmHWM");
	if (profile->self_cost.rss_bytes == UNKNOWN_COUNT)
		profile_unavailable(profile, "self_cost.rss_bytes", "/proc is not mounted");
	if (profile->cpu.seconds > 0) {
		profile->self_cost.target_overhead = fmin(1, added_s / profile->cpu.seconds);
		return;
	}
	profile->self_cost.target_overhead = NAN;
	profile_unavailable(profile, "self_cost.target_overhead", "the target used no CPU");
}

void self_cost_so_far(const struct perfbpf_bpf *bpf, double added_s, struct profile *interval)
{
	self_cost_report(bpf, added_s, interval);
	interval->self_cost.rss_bytes = memory_bytes(bpf, "VmRSS");
}
