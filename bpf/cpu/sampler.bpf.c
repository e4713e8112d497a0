/* The CPU timer: stacks, and a second measure of CPU time and of the requests in flight. */
#include "bpf/counters/counters.h"
#include "bpf/cpu/types.h"
#include "bpf/stack/snapshot.h"

/* Stacks come from a counter, not from the CPU timer. */
const volatile bool samples_by_event = false;
struct sampler_control sampler_control SEC(".bss");

static long add_in_flight(__u32 cpu, __s64 *sum)
{
	__u32 first = 0;
	const struct cpu_counts *counts = bpf_map_lookup_percpu_elem(&cpu_counts, &first, cpu);

	if (counts)
		*sum += counts->tallies[TALLY_IN_FLIGHT];
	return 0;
}

static __always_inline void sample_in_flight(void)
{
	__s64 in_flight = 0;

	bpf_loop(settings.cpu_count, add_in_flight, &in_flight, 0);
	sampler_control.in_flight_samples++;
	sampler_control.in_flight_sum += in_flight;
	sampler_control.in_flight_square_sum += in_flight * in_flight;
}

static __always_inline void sample_stack(void *ctx, struct thread *thread)
{
	struct snapshot_subject subject = subject_of(thread, SNAPSHOT_CPU);

	subject.weight = 1ULL << sampler_control.halvings;
	tally(TALLY_CPU_SAMPLES, 1);
	take_snapshot(ctx, &subject, LOSS_SAMPLES);
}

SEC("?perf_event")
int on_cpu_sample(void *ctx)
{
	struct thread *thread = current_thread();

	if (!window_is_open())
		return 0;
	if (bpf_get_smp_processor_id() == sampler_control.timer_cpu)
		sample_in_flight();
	if (!thread)
		return 0;
	thread->totals.cpu_samples += 1ULL << sampler_control.halvings;
	cut_long_slice();
	if (samples_by_event)
		atomic_add(&sampler_control.stackless_samples, 1ULL << sampler_control.halvings);
	else
		sample_stack(ctx, thread);
	return 0;
}

SEC("?perf_event")
int on_event_sample(void *ctx)
{
	struct thread *thread = current_thread();

	if (thread && window_is_open())
		sample_stack(ctx, thread);
	return 0;
}
