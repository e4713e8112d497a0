#include "collect/signals/cpu/cpu.h"

#define MAX_STORED 2000000
#define MAX_REPORTED 250000 /* so that the profile can be loaded again */

struct sample_key {
	uint64_t process_id;
	uint32_t tid, stack;
};

void cpu_samples_init(struct cpu_samples *samples)
{
	samples->keys = KEY_TABLE(struct sample_key, MAX_STORED);
}

void cpu_samples_add(struct cpu_samples *samples, const struct stack_record *record, uint32_t node)
{
	struct sample_key key = { record->subject.process_id, record->subject.tid, node };
	uint32_t weight = (uint32_t)record->subject.weight;
	uint32_t index = node == NO_INDEX ? NO_INDEX : key_table_add(&samples->keys, &key);

	samples->count += weight;
	if (index == NO_INDEX) {
		samples->dropped += weight;
		return;
	}
	if (index == samples->counts.len)
		vec_push(&samples->counts);
	samples->counts.items[index] += weight;
}

void cpu_samples_report(const struct cpu_samples *samples, const struct thread_table *threads,
			struct stack_names *names, struct profile *profile)
{
	struct key_table rows = KEY_TABLE(struct sample_key, MAX_REPORTED);
	int64_t dropped = samples->dropped;

	for (size_t i = 0; i < samples->counts.len; i++) {
		struct sample_key key = *(const struct sample_key *)key_table_at(&samples->keys, i);
		struct listed_ids ids = thread_table_listed_ids(threads, key.process_id, key.tid);

		key = (struct sample_key){ ids.pid, ids.tid, stack_names_index(names, key.stack) };

		uint32_t row = key.stack == NO_INDEX ? NO_INDEX : key_table_add(&rows, &key);

		if (row == profile->cpu_profile.samples.len)
			*vec_push(&profile->cpu_profile.samples) = (struct cpu_sample){
				.pid = (int64_t)key.process_id, .tid = key.tid, .stack = key.stack
			};
		if (row == NO_INDEX)
			dropped += samples->counts.items[i];
		else
			profile->cpu_profile.samples.items[row].count += samples->counts.items[i];
	}
	profile_lost(profile, "stacks", dropped);
	key_table_free(&rows);
}

void cpu_samples_free(struct cpu_samples *samples)
{
	key_table_free(&samples->keys);
	vec_free(&samples->counts);
}
