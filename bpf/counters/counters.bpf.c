/*
 * Gives each process what its CPU's counters gained during its time slices there. In a virtual
 * machine a read can trap, so when reads would cost too much, a random share of the slices stands
 * for all.
 */
#include "bpf/counters/counters.h"

#include "bpf/counters/types.h"
#include "bpf/task/thread.h"

#define PERIOD_NS (200 * NS_PER_MS)
#define OVERHEAD_NS NS_PER_MS /* for one CPU's reads in a period */
#define LARGEST_WEIGHT 4096
#define NOT_READ (~0ULL)

const volatile struct counter_settings counter_settings = {};
bool counters_running SEC(".bss");

/* A CPU's time with the threads of one process. */
struct time_slice {
	__u64 task; /* 0 while the CPU runs none of the target */
	__u64 process_id, since_ns;
	__u32 weight; /* 0 if it is not read */
	bool drawn;   /* its reads count towards OVERHEAD_NS */
	struct counter_reading first[COUNTERS], last[COUNTERS];
	/* The pace of reading. */
	__u64 one_in, period_start_ns, spent_ns;
};

/* At COUNTERS * cpu + counter. User space sets the size. */
MAP(PERF_EVENT_ARRAY, __u32, __u32, 1) counter_fds SEC(".maps");

PER_CPU(struct time_slice) time_slices SEC(".maps");

/* By process id. User space sets the size, and takes out those that have exited. */
HASH_MAP(__u64, struct counter_sums, 1) counter_sums SEC(".maps");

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

	reading->count = count >= (__u64)-MAX_ERRNO ? NOT_READ : count;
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

/* The weight of a slice that begins now: N with a chance of 1 in N, else 0. */
static __always_inline __u32 draw_weight(struct time_slice *slice, __u64 now_ns)
{
	__u64 elapsed_ns = now_ns - slice->period_start_ns;

	if (elapsed_ns >= PERIOD_NS || slice->spent_ns >= OVERHEAD_NS) {
		__u64 all_reads_ns = slice->one_in * slice->spent_ns;

		slice->one_in = min_u64(1 + all_reads_ns * (PERIOD_NS / OVERHEAD_NS) / elapsed_ns,
					LARGEST_WEIGHT);
		slice->period_start_ns = now_ns;
		slice->spent_ns = 0;
	}
	return bpf_get_prandom_u32() % slice->one_in ? 0 : slice->one_in;
}

static __always_inline void spend(struct time_slice *slice, __u64 ns)
{
	tally(TALLY_COUNTER_READ_NS, ns);
	if (slice->drawn)
		slice->spent_ns += ns;
}

/* The reads lie outside a slice's time, so that those which are read are no longer than others. */
__global int begin_slice(__u64 task, __u64 process_id, bool drawn)
{
	struct time_slice *slice = only_entry(&time_slices);
	__u64 now_ns = bpf_ktime_get_ns();

	if (!slice)
		return 0;
	slice->task = task;
	slice->process_id = process_id;
	slice->since_ns = now_ns;
	slice->drawn = drawn;
	slice->weight = drawn ? draw_weight(slice, now_ns) : 1;
	if (!slice->weight)
		return 0;
	for (int i = 0; i < COUNTERS; i++)
		if (is_open(i))
			read_counter(i, &slice->first[i]);
	slice->since_ns = bpf_ktime_get_ns();
	spend(slice, slice->since_ns - now_ns);
	return 0;
}

/* If an unexpected task has the CPU, a switch was missed, and the counts are not the process's. */
__global int end_slice(void)
{
	struct time_slice *slice = only_entry(&time_slices);

	if (!slice || !slice->task)
		return 0;

	__u64 now_ns = bpf_ktime_get_ns(), ran_ns = now_ns - slice->since_ns;
	__u64 process_id = slice->process_id, weight = slice->weight;
	bool missed_switch = slice->task != bpf_get_current_task();

	slice->task = 0;
	if (missed_switch)
		return 0;

	struct counter_sums *sums =
		entry_or_loss(&counter_sums, &process_id, LOSS_COUNTER_READINGS);

	if (!sums)
		return 0;
	atomic_add(&sums->ran_ns, ran_ns);
	if (!weight)
		return 0;
	for (int i = 0; i < COUNTERS; i++) {
		if (!is_open(i))
			continue;
		read_counter(i, &slice->last[i]);
		add_gain(&sums->of[i], &slice->first[i], &slice->last[i], ran_ns, weight);
	}
	atomic_add(&sums->read_ns, ran_ns);
	atomic_add(&sums->weighted_ns, weight * ran_ns);
	spend(slice, bpf_ktime_get_ns() - now_ns);
	return 0;
}

SEC("?tp_btf/sched_switch")
int BPF_PROG(on_counted_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	struct thread *arriving = counters_running && next->pid ? thread_of(next) : NULL;
	struct time_slice *slice = only_entry(&time_slices);

	if (!slice)
		return 0;
	if (arriving && slice->task == bpf_get_current_task() &&
	    slice->process_id == arriving->totals.process_id) {
		slice->task = arriving->key;
		return 0;
	}
	if (slice->task)
		end_slice();
	if (arriving)
		begin_slice(arriving->key, arriving->totals.process_id, true);
	return 0;
}

static __always_inline void cut_slice(void)
{
	struct thread *thread = counters_running ? current_thread() : NULL;

	end_slice();
	if (thread)
		begin_slice(bpf_get_current_task(), thread->totals.process_id, false);
}

/* User space runs it on every CPU at both edges of the window, where it interrupts the target. */
SEC("?raw_tp")
int on_window_edge(void *ctx)
{
	cut_slice();
	return 0;
}

/* The rest of a long slice is always read: left to chance, one could outweigh all the others. */
__global int cut_long_slice(void)
{
	if (!counter_settings.opened)
		return 0;

	const struct time_slice *slice = only_entry(&time_slices);

	if (slice && (slice->weight != 1 || !slice->task))
		cut_slice();
	return 0;
}
