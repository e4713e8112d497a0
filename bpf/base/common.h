/* What every program needs: the settings, the window and the counters. */
#pragma once

#include "vmlinux/kernel.h"

#include <linux/bpf.h>
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define __VMLINUX_H__ /* makes bpf_tracing.h use the kernel's own register names */
#include <bpf/bpf_tracing.h>

#include "bpf/base/types.h"

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL
#define FOREVER_NS (~0ULL)

extern const volatile struct settings settings;
extern struct window_times window;
/* A new map entry's first value: the larger ones do not fit on the stack. */
extern const volatile __u64 zeroes[512];

#define MAP_OF(kind, key_type, value_type, entries, flags)                                         \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_##kind);                                                 \
		__uint(map_flags, flags);                                                          \
		__uint(max_entries, entries);                                                      \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	}
#define MAP(kind, key, value, entries) MAP_OF(kind, key, value, entries, 0)
/* Its memory grows with its entries. */
#define HASH_MAP(key, value, entries) MAP_OF(HASH, key, value, entries, BPF_F_NO_PREALLOC)
#define PER_CPU(value) MAP(PERCPU_ARRAY, __u32, value, 1)
#define RING_BUFFER(bytes)                                                                         \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_RINGBUF);                                                \
		__uint(max_entries, bytes);                                                        \
	}

/* Maps in headers are weak: the linker keeps one copy. */
PER_CPU(struct cpu_counts) cpu_counts __weak SEC(".maps");

static __always_inline __u64 min_u64(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static __always_inline __u64 max_u64(__u64 a, __u64 b)
{
	return a > b ? a : b;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
	hash = SCATTERED(hash ^ value);
	return hash ^ hash >> 32;
}

/*
 * All ones if so, else 0; `limit` is below 2^63. For scanning a stack: a mispredicted branch at
 * each word would cost several times the rest.
 */
static __always_inline __u64 mask_if_below(__u64 value, __u64 limit)
{
	__s64 sign = (value - limit) & ~value;

	barrier_var(sign);
	sign >>= 63;
	barrier_var(sign);
	return sign;
}

/* Without a branch. `mask` is all ones or 0. */
static __always_inline __u64 choose(__u64 mask, __u64 if_set, __u64 otherwise)
{
	return otherwise ^ ((otherwise ^ if_set) & mask);
}

/* An index that the verifier knows to be below `limit`, wherever the compiler has kept it. */
#define bounded(index, limit)                                                                      \
	({                                                                                         \
		__u64 checked = (index);                                                           \
		asm volatile("if %0 < %1 goto +1; %0 = 0" : "+r"(checked) : "i"(limit));           \
		checked;                                                                           \
	})

/*
 * A function that the verifier checks once, on its own, and of which a caller may assume nothing.
 * The compiler would: from the body, it bounds the result and drops checks of it. A weak function
 * could be replaced at link time, so its body tells the compiler nothing either.
 */
#define __global __weak __noinline

/* What a bpf_loop callback returns. The verifier must see a 0 or a 1, even where that is a bool. */
static __always_inline long stop_if(bool done)
{
	long result = done;

	asm volatile("%0 &= 1" : "+r"(result));
	return result;
}

/* The cheapest clock: one load. It wraps around, so only differences make sense. */
static __always_inline __u32 this_jiffy(void)
{
	return bpf_jiffies64();
}

#define MOST_JIFFIES_AHEAD 1024U

/* Within a jiffy, either way. One that another CPU has only just reached is 0 ago. */
static __always_inline __u64 ns_since_jiffy(__u32 jiffy)
{
	__u32 jiffies = this_jiffy() - jiffy;

	return jiffies < -MOST_JIFFIES_AHEAD ? (__u64)jiffies * settings.jiffy_ns : 0;
}

static __always_inline bool window_is_open(void)
{
	return window.end_ns == FOREVER_NS;
}

static __always_inline bool window_has_closed(void)
{
	return window.end_ns && !window_is_open();
}

/* How much of an interval lies inside the window. */
static __always_inline __u64 in_window_ns(__u64 from_ns, __u64 to_ns)
{
	if (from_ns >= window.start_ns && to_ns <= window.end_ns && to_ns >= from_ns)
		return to_ns - from_ns;
	from_ns = max_u64(from_ns, window.start_ns);
	to_ns = min_u64(to_ns, window.end_ns);
	return to_ns > from_ns ? to_ns - from_ns : 0;
}

/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): in libbpf's macro */
#define bit_of(pointer, member) BPF_CORE_READ_BITFIELD(pointer, member)

/* Looks up a key that is a plain number. */
#define value_at(map, number)                                                                      \
	({                                                                                         \
		typeof(*(map)->key) map_key = (number);                                            \
		bpf_map_lookup_elem(map, &map_key);                                                \
	})
#define only_entry(array) value_at(array, 0)

/*
 * A typed pointer as a plain number, which can be hashed and given to a global function. The
 * verifier forgets the type at a change of byte order, even at one that changes nothing.
 */
static __always_inline __u64 address_of(const void *pointer)
{
	__u64 address = (__u64)pointer;

	asm("%0 = le64 %0" : "+r"(address));
	return address;
}

static __always_inline __u64 user_word(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_user(&word, sizeof(word), (const void *)address);
	return word;
}

/* Even per-CPU counters need atomics: programs interrupt and preempt each other. */
#define atomic_add(target, amount) ((void)__sync_fetch_and_add(target, amount))

static __always_inline void tally(enum tally which, __s64 amount)
{
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (counts && window_is_open())
		atomic_add(&counts->tallies[which], amount);
}

static __always_inline void count_loss(enum loss which, __u64 amount)
{
	struct cpu_counts *counts = only_entry(&cpu_counts);

	if (counts)
		atomic_add(&counts->losses[which], amount);
}

/* NULL when the map is full or the kernel has no memory at hand. */
static __always_inline void *lookup_or_create(void *map, const void *key)
{
	void *value = bpf_map_lookup_elem(map, key);

	if (value)
		return value;
	bpf_map_update_elem(map, key, (const void *)zeroes, BPF_NOEXIST);
	return bpf_map_lookup_elem(map, key);
}

/* As lookup_or_create(), and a failure counts as `loss`. */
static __always_inline void *entry_or_loss(void *map, const void *key, enum loss loss)
{
	void *value = lookup_or_create(map, key);

	if (!value)
		count_loss(loss, 1);
	return value;
}
