/*
 * Gives each process what its CPU's counters gained during its stints there. In a virtual machine
 * a read can trap, so when reads would cost too much, a random share of the stints stands for all.
 */
#include "bpf/counters/types.h"
#include "bpf/task/thread.h"

#define PERIOD_NS (200 * NS_PER_MS)
#define ALLOWANCE_NS NS_PER_MS /* for one CPU's reads in a period */
#define LARGEST_WEIGHT 4096
#define LAST_ERRNO 4095
#define NOT_READ (~0ULL)

const volatile struct counter_settings counter_settings = {};
bool counters_running SEC(".bss");

/* A CPU's time with the threads of one process. */
struct stint {
	__u64 task; /* 0 while the CPU runs none of the target */
	__u64 process_id, since_ns;
	__u32 weight; /* 0 if it is not read */
	bool drawn;   /* its reads are paid from the allowance */
	struct counter_reading first[COUNTERS], last[COUNTERS];
	/* The pace of reading. */
	__u64 one_in, period_start_ns, spent_ns;
};

/* At COUNTERS * cpu + counter. User space sets the size. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} counter_fds SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stint);
} stints SEC(".maps");

/* By process id. User space sets the size, and takes out those that have exited. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct counter_sums);
} counter_sums SEC(".maps");

static __always_inline struct stint *this_cpu_stint(void)
{
	__u32 first = 0;

	return bpf_map_lookup_elem(&stints, &first);
}

static __always_inline bool is_open(int counter)
{
	return counter_settings.opened & 1U << counter;
}

/* Global, like add_gain(), so that the verifier does not multiply its paths by the counters. */
__global int read_counter(__u32 counter, struct counter_reading *reading)
{
	__u64 index = (__u64)COUNTERS * bpf_get_smp_processor_id() + counter;

	if (!reading)
		return 0;
	if (counter_settings.reads_times) {
		if (bpf_perf_event_read_value(&counter_fds, index, (void *)reading,
					      sizeof(*reading)))
			reading->count = NOT_READ;
		return 0;
	}

	__u64 count = bpf_perf_event_read(&counter_fds, index);

	reading->count = count >= (__u64)-LAST_ERRNO ? NOT_READ : count;
	return 0;
}

__global int add_gain(struct counter_reading *sum, const struct counter_reading *first,
		      const struct counter_reading *last, __u64 ran_ns, __u64 weight)
{
	if (!sum || !first || !last)
		return 0;
	if (first->count == NOT_READ || last->count == NOT_READ) {
		atomic_add(&sum->enabled_ns, weight * ran_ns);
		return 0;
	}

	bool timed = counter_settings.reads_times;

	atomic_add(&sum->count, weight * (last->count - first->count));
	atomic_add(&sum->enabled_ns,
		   weight * (timed ? last->enabled_ns - first->enabled_ns : ran_ns));
	atomic_add(&sum->running_ns,
		   weight * (timed ? last->running_ns - first->running_ns : ran_ns));
	return 0;
}

/* The weight of a stint that begins now: N with a chance of 1 in N, else 0. */
static __always_inline __u32 draw_weight(struct stint *stint, __u64 now_ns)
{
	__u64 elapsed_ns = now_ns - stint->period_start_ns;

	if (elapsed_ns >= PERIOD_NS || stint->spent_ns >= ALLOWANCE_NS) {
		__u64 unthinned_ns = stint->one_in * stint->spent_ns;

		stint->one_in = min_u64(1 + unthinned_ns * (PERIOD_NS / ALLOWANCE_NS) / elapsed_ns,
					LARGEST_WEIGHT);
		stint->period_start_ns = now_ns;
		stint->spent_ns = 0;
	}
	return bpf_get_prandom_u32() % stint->one_in ? 0 : stint->one_in;
}

static __always_inline void spend(struct stint *stint, __u64 ns)
{
	tally(TALLY_COUNTER_READ_NS, ns);
	if (stint->drawn)
		stint->spent_ns += ns;
}

/* The reads lie outside a stint's time, so that those which are read are no longer than others. */
__global int begin_stint(__u64 task, __u64 process_id, bool drawn)
{
	struct stint *stint = this_cpu_stint();
	__u64 now_ns = bpf_ktime_get_ns();

	if (!stint)
		return 0;
	stint->task = task;
	stint->process_id = process_id;
	stint->since_ns = now_ns;
	stint->drawn = drawn;
	stint->weight = drawn ? draw_weight(stint, now_ns) : 1;
	if (!stint->weight)
		return 0;
	for (int i = 0; i < COUNTERS; i++)
		if (is_open(i))
			read_counter(i, &stint->first[i]);
	stint->since_ns = bpf_ktime_get_ns();
	spend(stint, stint->since_ns - now_ns);
	return 0;
}

/* If an unexpected task has the CPU, a switch was missed, and the counts are not the process's. */
__global int end_stint(void)
{
	struct stint *stint = this_cpu_stint();

	if (!stint || !stint->task)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns(), ran_ns = now_ns - stint->since_ns;
	__u64 process_id = stint->process_id, weight = stint->weight;
	bool missed_switch = stint->task != bpf_get_current_task();

	stint->task = 0;
	if (missed_switch)
		return 0;

	struct counter_sums *sums = lookup_or_create(&counter_sums, &process_id);

	if (!sums) {
		count_loss(LOSS_COUNTER_READINGS);
		return 0;
	}
	atomic_add(&sums->ran_ns, ran_ns);
	if (!weight)
		return 0;
	for (int i = 0; i < COUNTERS; i++) {
		if (!is_open(i))
			continue;
		read_counter(i, &stint->last[i]);
		add_gain(&sums->of[i], &stint->first[i], &stint->last[i], ran_ns, weight);
	}
	atomic_add(&sums->read_ns, ran_ns);
	atomic_add(&sums->weighted_ns, weight * ran_ns);
	spend(stint, bpf_ktime_get_ns() - now_ns);
	return 0;
}

SEC("?tp_btf/sched_switch")
int BPF_PROG(on_counted_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct thread_clock *arriving = counters_running && next->pid ? thread_of(next) : NULL;
	struct stint *stint = this_cpu_stint();

	if (!stint)
		return 0;
	if (arriving && stint->task == bpf_get_current_task() &&
	    stint->process_id == arriving->totals.process_id) {
		stint->task = arriving->key;
		return 0;
	}
	if (stint->task)
		end_stint();
	if (arriving)
		begin_stint(arriving->key, arriving->totals.process_id, true);
	return 0;
}

static __always_inline void cut_stint(void)
{
	struct thread_clock *thread = counters_running ? current_thread() : NULL;

	end_stint();
	if (thread)
		begin_stint(bpf_get_current_task(), thread->totals.process_id, false);
}

/* User space runs it on every CPU at both edges of the window, where it interrupts the target. */
SEC("?raw_tp")
int on_window_edge(void *ctx)
{
	cut_stint();
	return 0;
}

/* The rest of a long stint is always read: left to chance, one could outweigh all the others. */
__global int cut_long_stint(void)
{
	if (!counter_settings.opened)
		return 0;

	const struct stint *stint = this_cpu_stint();

	if (stint && (stint->weight != 1 || !stint->task))
		cut_stint();
	return 0;
}
