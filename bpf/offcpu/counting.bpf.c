#include "bpf/offcpu/counting.h"

#include "bpf/base/buckets.h"

/* A cause's wakes are sampled each time that its total has grown by this share. */
#define SAMPLE_STEP_SHIFT 4
#define COARSE_STEP_SHIFT 1
/* A batch holds up to this share of it, so the histogram rests on over a thousand waits. */
#define BATCH_SHIFT 10
#define LARGEST_BATCH_NS (1U << 30)

static __always_inline void add_waits(struct cause *cause, __u32 role, __u32 reason, __u32 count,
				      __u64 ns, __u64 drawn_ns, __u64 max_ns)
{
	__u64 bucket = bucket_of(drawn_ns >> WAIT_UNIT_BITS, WAIT_STEP_BITS);

	atomic_add(&cause->count, count);
	atomic_add(&cause->total_ns, ns);
	atomic_add(&cause->buckets[bounded(min_u64(bucket, WAIT_BUCKETS - 1), WAIT_BUCKETS)],
		   count);
	if (max_ns > cause->max_ns)
		cause->max_ns = max_ns;
	if (!cause->min_ns || drawn_ns < cause->min_ns)
		cause->min_ns = drawn_ns;
	if (role != cause->role || reason != cause->reason) {
		if (cause->revised_role != role || cause->revised_reason != reason) {
			cause->revised_role = role;
			cause->revised_reason = reason;
		}
		atomic_add(&cause->revised_ns, ns);
	}
}

int count_batch(struct wait_batch *batch)
{
	struct cause *cause = batch && batch->count ? value_at(&causes, batch->cause) : NULL;

	if (!batch || !cause)
		return 0;
	if (batch->cause)
		add_waits(cause, batch->role, batch->reason, batch->count, batch->ns,
			  batch->drawn_ns, batch->max_ns);
	batch->count = batch->ns = batch->max_ns = 0;
	return 0;
}

int count_batches(struct thread *thread)
{
	for (int i = 0; thread && i < WAIT_BATCHES; i++)
		count_batch(&thread->batches[i]);
	return 0;
}

/* Who ends a server's wait for its next request, or for its interpreter, explains nothing. */
static __always_inline __u32 step_shift(const struct thread *thread, const struct cause *cause)
{
	bool is_idle = thread->wait.role == ROLE_FOR_WORK && thread->totals.requests_read &&
		       requests_held(thread) <= 0;

	return is_idle || construct_is_interpreter_lock(thread->wait.construct) ||
			       was_sampled_lately(cause)
		       ? COARSE_STEP_SHIFT
		       : SAMPLE_STEP_SHIFT;
}

__u64 count_wait(struct thread *thread, __u64 ns)
{
	struct cause *cause = thread ? value_at(&causes, thread->wait.cause) : NULL;

	if (!thread || !cause || !thread->wait.cause)
		return 0;
	if (batch_for(thread)->count)
		count_batch(batch_for(thread));
	add_waits(cause, thread->wait.role, thread->wait.reason, 1, ns, ns, ns);

	__u64 batch_ns = min_u64(cause->total_ns >> BATCH_SHIFT, LARGEST_BATCH_NS);

	/* Seldom, since every wait reads that cache line. */
	if (cause->count >> BATCH_SHIFT && batch_ns > 2ULL * cause->batch_ns)
		cause->batch_ns = batch_ns;

	/* A long wait crosses the next step by itself, and a million short ones cross few. */
	__u64 unsampled_ns = cause->total_ns - cause->sampled_ns;
	__u64 step_ns =
		max_u64(cause->sampled_ns >> step_shift(thread, cause), LEAST_SAMPLE_STEP_NS);

	return unsampled_ns >= step_ns || !cause->sampled_ns ? unsampled_ns : 0;
}
