#pragma once

#include "bpf/base/common.h"

/* Without branches, which would multiply the paths that the verifier follows. */
static __always_inline __u32 highest_bit(__u64 value)
{
	__u32 bit = 0;

#pragma unroll
	for (__u32 half = 32; half; half /= 2) {
		__u64 above = -(value >> half);

		barrier_var(above);
		__u32 shift = (above >> 63) * half;

		value >>= shift;
		bit += shift;
	}
	return bit;
}

/* In a histogram with 2^step_bits buckets for each doubling. */
static __always_inline __u32 bucket_of(__u64 value, __u32 step_bits)
{
	__u32 shift = highest_bit(value | 1U << step_bits) - step_bits;

	return (shift << step_bits) + (value >> shift);
}
