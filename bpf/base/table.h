/*
 * A table by address, for what every event looks up. An entry lies in an array, at the home that
 * its key hashes to, which takes no call to find. Only if that is taken does it go to a hash map.
 */
#pragma once

#include "bpf/base/common.h"

/* Keys are kept apart from values, so that a stranger's look-up reads nothing that changes. */
#define DECLARE_TABLE(name, value, bits, most)                                                     \
	enum {                                                                                     \
		name##_bits = (bits)                                                               \
	};                                                                                         \
	extern struct table_home name##_homes[1 << (bits)];                                        \
	MAP_OF(ARRAY, __u32, value, 1 << (bits), BPF_F_MMAPABLE) name __weak SEC(".maps");         \
	HASH_MAP(__u64, value, most) displaced_##name __weak SEC(".maps")

#define DEFINE_TABLE(name)                                                                         \
	struct table_home name##_homes[1 << name##_bits] __own_cache_line SEC(".bss")

#define home_of(name, key) ((__u32)(SCATTERED(key) >> (64 - name##_bits)))
#define table_find(name, key)                                                                      \
	find_in(&name##_homes[home_of(name, key)], home_of(name, key), &name, &displaced_##name,   \
		key)
#define is_at_home(name, key) (name##_homes[home_of(name, key)].inverted_key == ~(key))
#define value_at_home(name, key) value_at(&name, home_of(name, key))
/* NULL if there is no room, or while another CPU is making the same entry. */
#define table_add(name, key, loss)                                                                 \
	add_to(&name##_homes[home_of(name, key)], home_of(name, key), &name, &displaced_##name,    \
	       key, loss)
#define table_remove(name, key)                                                                    \
	remove_from(&name##_homes[home_of(name, key)], &displaced_##name, key)

static __always_inline void *find_in(struct table_home *home, __u32 index, void *values,
				     void *displaced, __u64 key)
{
	if (home->inverted_key == ~key) {
		void *value = bpf_map_lookup_elem(values, &(__u32){ index });

		/* Merged with the call below, this one could not be inlined by the kernel. */
		asm volatile("" : "+r"(value));
		return value;
	}
	return home->displaced ? bpf_map_lookup_elem(displaced, &(__u64){ key }) : NULL;
}

static __always_inline void *add_to(struct table_home *home, __u32 index, void *values,
				    void *displaced, __u64 key, enum loss loss)
{
	void *value = find_in(home, index, values, displaced, key);

	if (value)
		return value;

	/* The key as it is reserves the home, and matches no look-up. */
	__u64 holder = __sync_val_compare_and_swap(&home->inverted_key, 0, key);

	if (!holder) {
		bpf_map_update_elem(values, &index, (const void *)zeroes, BPF_ANY);
		__sync_lock_test_and_set(&home->inverted_key, ~key);
	} else if (holder != key && holder != ~key) {
		long failure =
			bpf_map_update_elem(displaced, &key, (const void *)zeroes, BPF_NOEXIST);

		if (!failure)
			atomic_add(&home->displaced, 1);
		else if (failure != -EEXIST)
			count_loss(loss, 1);
	}
	return find_in(home, index, values, displaced, key);
}

static __always_inline void remove_from(struct table_home *home, void *displaced, __u64 key)
{
	if (home->inverted_key == ~key)
		__sync_val_compare_and_swap(&home->inverted_key, ~key, 0);
	if (home->displaced && !bpf_map_delete_elem(displaced, &key))
		atomic_add(&home->displaced, -1);
}
