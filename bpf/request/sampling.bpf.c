#include "bpf/request/sampling.h"

#define RATE_PERIOD_NS (250 * NS_PER_MS)
#define TIMED_IN_A_PERIOD 256 /* at most: so many in a row are timed when a load sets in */
#define MOST_SKIP 1023

struct request_control request_control SEC(".bss");
struct timing_rate timing_rates[TIMING_RATES] SEC(".bss");

__u64 choose_next_timed(struct thread *thread, __u32 port)
{
	__u64 now_ns = bpf_ktime_get_ns();

	if (!thread || !request_control.timing_gap_ns)
		return now_ns;

	struct request_sampling *sampling = &thread->sampling;
	__u64 service = mix(address_of(bpf_get_current_task_btf()->cgroups), port);
	struct timing_rate *rate = &timing_rates[service & (TIMING_RATES - 1)];
	__u64 counts = __sync_fetch_and_add(&rate->counts, (1ULL << 32) + sampling->skipped + 1);
	__s64 period_ns = now_ns - rate->since_ns;

	if (period_ns > 0 &&
	    (period_ns >= (__s64)RATE_PERIOD_NS || counts >> 32 >= TIMED_IN_A_PERIOD)) {
		__u64 twice_per_gap =
			2ULL * (__u32)counts * request_control.timing_gap_ns / period_ns;

		rate->most_skip = min_u64(max_u64(twice_per_gap, 2) - 2, MOST_SKIP);
		rate->since_ns = now_ns;
		rate->counts = 0;
	}

	__u32 most_skip = rate->most_skip;

	sampling->skip = sampling->skipped =
		most_skip ? bpf_get_prandom_u32() % (most_skip + 1) : 0;
	return now_ns;
}

int settle_stand_in(struct stand_in *stand_in)
{
	__u64 times = stand_in ? take_untimed(stand_in) : 0;

	if (!stand_in || !times)
		return 0;

	struct bucket_key key = stand_in->key;
	struct bucket *bucket = bpf_map_lookup_elem(&buckets, &key);

	if (!bucket) {
		count_loss(LOSS_REQUESTS, times);
		return 0;
	}

	__u64 count = bucket->count;

	/* Later writes have taken its requests to slower buckets. */
	if (!count)
		atomic_add(&bucket->straight_ns[STAGE_SERVED], bucket->max_ns * times);
	for (int stage = 0; stage < STAGES && count; stage++) {
		atomic_add(&bucket->straight_ns[stage], bucket->straight_ns[stage] / count * times);
		atomic_add(&bucket->stage_ns[stage], bucket->stage_ns[stage] / count * times);
		for (int phase = 0; phase < PHASES; phase++)
			atomic_add(&bucket->phase_ns[stage][phase],
				   bucket->phase_ns[stage][phase] / count * times);
	}
	atomic_add(&bucket->count, times);
	atomic_add(&bucket->untimed, times);
	atomic_add(&bucket->bytes, __sync_lock_test_and_set(&stand_in->untimed_bytes, 0));
	return 0;
}

int settle_untimed(struct thread *thread)
{
	for (int i = 0; thread && i < STAND_INS; i++)
		settle_stand_in(&thread->sampling.stand_ins[i]);
	return 0;
}
