#include "collect/signals/heap/sites.h"

#include "collect/kernel/map_walk.h"

#define MAX_SITES 32768
#define MAX_PROCESSES 16384

void heap_sites_init(struct heap_sites *sites)
{
	sites->keys = KEY_TABLE(uint64_t, MAX_SITES);
}

struct site *heap_sites_get(struct heap_sites *sites, uint64_t key)
{
	uint32_t index = key_table_add(&sites->keys, &key);

	if (index == sites->sites.len)
		vec_push(&sites->sites)->call = NO_INDEX;
	return index == NO_INDEX ? NULL : &sites->sites.items[index];
}

struct site *heap_sites_add_stack(struct heap_sites *sites, struct stack_store *store,
				  const struct stack_record *record)
{
	const struct snapshot_subject *subject = &record->subject;
	struct site *site = heap_sites_get(sites, subject->site);
	uint32_t node = stack_store_add(store, record);

	if (!site || node == NO_INDEX)
		return NULL;
	if (site->call == NO_INDEX)
		site->call = stack_store_add_calls(store, PID_OF(subject->process_id),
						   &(uint64_t){ subject->address }, 1, UNWIND_CUT);
	*vec_push(&site->stacks) = (struct site_stack){
		subject->process_id, subject->weight, subject->bytes, subject->tid, node,
		subject->mark,	     LABEL_PENDING
	};
	*vec_push(&sites->unlabelled) = (uint32_t)(site - sites->sites.items);
	return site;
}

void heap_sites_label(struct heap_sites *sites, const struct window *window)
{
	size_t kept = 0;

	sites->marks = &window->marks;
	vec_for_each(index, &sites->unlabelled) {
		struct site_stack *stack = vec_find(each, &sites->sites.items[*index].stacks,
						    each->label == LABEL_PENDING);

		stack->label = window_label(window, stack->mark);
		if (stack->label == LABEL_PENDING)
			sites->unlabelled.items[kept++] = *index;
	}
	sites->unlabelled.len = kept;
}

struct reading {
	struct heap_sites *sites;
	const struct burst *burst;
	double count, bytes;
};

static bool read_site(const void *key, const void *value, void *context)
{
	struct reading *reading = context;
	const struct site_counts *counts = value;
	struct site *site = heap_sites_get(reading->sites, *(const uint64_t *)key);

	if (!site)
		return false;

	double count = (double)(counts->count - site->counts.count);
	double bytes = (double)(counts->bytes - site->counts.bytes);

	site->counts = *counts;
	if (!reading->burst)
		return false;
	quantity_sums_add(&site->count_sums, count, reading->burst);
	quantity_sums_add(&site->bytes_sums, bytes, reading->burst);
	reading->count += counts->is_mmap ? 0 : count;
	reading->bytes += counts->is_mmap ? 0 : bytes;
	return false;
}

struct process_bursts *heap_sites_of_process(const struct heap_sites *sites, pid_t pid)
{
	return vec_find(each, &sites->processes, each->pid == pid);
}

static void add_to_process(const struct reading *reading)
{
	struct heap_sites *sites = reading->sites;
	struct process_bursts *own = heap_sites_of_process(sites, reading->burst->pid);

	if (!own && sites->processes.len == MAX_PROCESSES)
		return;
	own = own ?: vec_push(&sites->processes);
	own->pid = reading->burst->pid;
	own->bursts++;
	quantity_sums_add(&own->count_sums, reading->count, reading->burst);
	quantity_sums_add(&own->bytes_sums, reading->bytes, reading->burst);
}

void heap_sites_read(struct heap_sites *sites, const struct perfbpf_bpf *bpf,
		     const struct burst *burst)
{
	struct reading reading = { sites, burst, 0, 0 };

	map_walk(bpf->maps.heap_sites, read_site, &reading);
	if (!burst)
		return;
	burst_sums_add(&sites->bursts, burst);
	quantity_sums_add(&sites->count_sums, reading.count, burst);
	quantity_sums_add(&sites->bytes_sums, reading.bytes, burst);
	add_to_process(&reading);
}

bool heap_sites_note_history(struct heap_sites *sites)
{
	bool full = ++sites->history_points == HISTORY_POINTS;

	vec_for_each(site, &sites->sites) {
		size_t kept = 0;

		*vec_push(&site->history) = (int64_t)site->counts.live_bytes;
		if (!full)
			continue;
		/* Every history ends with the newest point, which stays. */
		for (size_t i = (site->history.len + 1) % 2; i < site->history.len; i += 2)
			site->history.items[kept++] = site->history.items[i];
		site->history.len = kept;
	}
	if (full)
		sites->history_points /= 2;
	return full;
}

void heap_sites_free(struct heap_sites *sites)
{
	vec_for_each(site, &sites->sites) {
		vec_free(&site->stacks);
		vec_free(&site->history);
	}
	vec_free(&sites->sites);
	vec_free(&sites->processes);
	vec_free(&sites->unlabelled);
	key_table_free(&sites->keys);
}
