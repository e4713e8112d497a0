#pragma once

#include <math.h>

/* The least value in a bucket of bpf/base/buckets.h. */
static inline double bucket_floor(unsigned int bucket, unsigned int step_bits)
{
	unsigned int steps = 1U << step_bits;

	return bucket < steps ? bucket : ldexp(steps + bucket % steps, (int)(bucket / steps) - 1);
}
