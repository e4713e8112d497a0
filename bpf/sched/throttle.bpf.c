/*
 * Throttling has no tracepoint, and kernels differ in what they throttle: run queues or tasks. On
 * all of them it ends when a group's quota is refilled, and is then added to the group's total.
 */
#include "bpf/sched/states.h"

#define MAX_DEPTH 16
#define NO_QUOTA (~0ULL)

struct throttling {
	__u64 total_ns;	 /* of the groups above the thread, as in their cpu.stat */
	__u64 refill_ns; /* the latest */
	bool now, has_quota;
};

__global int add_quota(struct throttling *throttling, __u64 address)
{
	struct cfs_bandwidth *bandwidth = (void *)address;

	if (!throttling || BPF_CORE_READ(bandwidth, quota) == NO_QUOTA)
		return 0;

	void *throttled = (void *)bandwidth + bpf_core_field_offset(bandwidth->throttled_cfs_rq);
	__u64 refill_ns = BPF_CORE_READ(bandwidth, period_timer._softexpires) -
			  BPF_CORE_READ(bandwidth, period);

	throttling->has_quota = true;
	throttling->total_ns += BPF_CORE_READ(bandwidth, throttled_time);
	throttling->refill_ns = max_u64(throttling->refill_ns, refill_ns);
	throttling->now |= BPF_CORE_READ(bandwidth, throttled_cfs_rq.next) != throttled;
	return 0;
}

static __always_inline struct throttling throttling_of(const struct thread *thread)
{
	struct task_struct *task = (void *)thread->key;
	struct throttling throttling = { 0 };

	if (!bpf_core_field_exists(struct cfs_bandwidth, quota))
		return throttling;

	struct task_group *group = BPF_CORE_READ(task, sched_task_group);

	for (int depth = 0; depth < MAX_DEPTH; depth++) {
		struct task_group *parent = BPF_CORE_READ(group, parent);

		if (!parent)
			break;
		add_quota(&throttling, (__u64)group + bpf_core_field_offset(group->cfs_bandwidth));
		group = parent;
	}
	return throttling;
}

__u64 throttled_until_refill(struct thread *thread, __u64 now_ns)
{
	if (!thread)
		return 0;

	struct throttling throttling = throttling_of(thread);
	__u64 grown_ns = throttling.total_ns - thread->group_throttled_ns;

	thread->group_throttled_ns = throttling.total_ns;
	if (!throttling.has_quota)
		thread->quota_jiffy = this_jiffy();
	if (throttling.refill_ns <= thread->since_ns)
		return 0;
	return min_u64(grown_ns,
		       in_window_ns(thread->since_ns, min_u64(throttling.refill_ns, now_ns)));
}

__u64 throttled_so_far(struct thread *thread, __u64 now_ns)
{
	return thread && throttling_of(thread).now ? in_window_ns(thread->since_ns, now_ns) : 0;
}
