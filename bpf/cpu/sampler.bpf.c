/* The CPU timer: stacks, and a second measure of CPU time and of the requests in flight. */
#include "bpf/counters/counters.h"
#include "bpf/cpu/types.h"
#include "bpf/socket/slots.h"
#include "bpf/stack/snapshot.h"
#include "bpf/trace/trace.h"

/* A timer holds up its own CPU, which a server may be on, or its client. Several even that out. */
#define IN_FLIGHT_CPUS 4

/* Stacks come from a counter, not from the CPU timer. */
const volatile bool samples_by_event = false;
const volatile bool counts_marked_calls = false;
struct sampler_control sampler_control SEC(".bss");

static long add_marked(__u32 cpu, __s64 *sum)
{
	__u32 first = 0;
	const struct cpu_counts *counts = bpf_map_lookup_percpu_elem(&cpu_counts, &first, cpu);

	if (counts)
		*sum += counts->tallies[TALLY_MARKED_IN_FLIGHT];
	return 0;
}

static __always_inline void sample_in_flight(void)
{
	__s64 marked = 0;

	if (counts_marked_calls)
		bpf_loop(settings.cpu_count, add_marked, &marked, 0);

	__s64 in_flight = marked * IN_FLIGHT_UNIT + (__s64)count_in_flight();

	atomic_add(&sampler_control.in_flight_samples, 1);
	atomic_add(&sampler_control.in_flight_sum, in_flight);
	atomic_add(&sampler_control.in_flight_square_sum, in_flight * in_flight);
}

static __always_inline void sample_stack(void *ctx, struct thread *thread)
{
	struct snapshot_subject subject = subject_of(thread, SNAPSHOT_CPU);

	subject.weight = 1ULL << sampler_control.halvings;
	subject.mark = trace_mark(thread);
	take_snapshot(ctx, &subject, LOSS_SAMPLES);
}

SEC("?perf_event")
int on_cpu_sample(void *ctx)
{
	struct thread *thread = current_thread();

	if (!window_is_open())
		return 0;

	__u64 began_ns = thread ? bpf_ktime_get_ns() : 0;

	if (bpf_get_smp_processor_id() - sampler_control.timer_cpu < IN_FLIGHT_CPUS)
		sample_in_flight();
	if (!thread)
		return 0;
	thread->totals.cpu_samples += 1ULL << sampler_control.halvings;
	cut_long_slice();
	if (samples_by_event)
		atomic_add(&sampler_control.stackless_samples, 1ULL << sampler_control.halvings);
	else
		sample_stack(ctx, thread);
	return end_work(COST_CPU_STACKS, began_ns);
}

SEC("?perf_event")
int on_event_sample(void *ctx)
{
	struct thread *thread = current_thread();

	if (!thread || !window_is_open())
		return 0;

	__u64 began_ns = bpf_ktime_get_ns();

	sample_stack(ctx, thread);
	return end_work(COST_CPU_STACKS, began_ns);
}
