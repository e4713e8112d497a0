#pragma once

#include <math.h>
#include <stdint.h>

/* The least value in a bucket of bpf/base/buckets.h. */
static inline double bucket_floor(unsigned int bucket, unsigned int step_bits)
{
	unsigned int steps = 1U << step_bits;

	return bucket < steps ? bucket : ldexp(steps + bucket % steps, (int)(bucket / steps) - 1);
}

static inline unsigned int bucket_index(uint64_t value, unsigned int step_bits)
{
	unsigned int shift = 63 - __builtin_clzll(value | 1U << step_bits) - step_bits;

	return (shift << step_bits) + (unsigned int)(value >> shift);
}
