#include "bpf/request/sampling.h"

struct request_control request_control SEC(".bss");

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
