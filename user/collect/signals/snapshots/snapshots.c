#include "collect/signals/snapshots/snapshots.h"

#include <string.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/ring.h"
#include "collect/signals/offcpu/request_paths.h"
#include "util/alloc.h"

#define TYPICAL_SNAPSHOT_BYTES 16384
#define LARGEST_RING_BYTES (32U << 20)
#define RING_HOLDS_S 0.1
/* Any process's exec wakes perfbpf. After a stranger's, it stops listening for this long. */
#define DEAF_NS (50 * NS_PER_MS)
#define GATHER_NS (3 * NS_PER_MS) /* after the target's, while its libraries load */

void stacks_configure(struct perfbpf_bpf *bpf, unsigned int sample_hz)
{
	double wanted =
		RING_HOLDS_S * bpf->rodata->settings.cpu_count * sample_hz * TYPICAL_SNAPSHOT_BYTES;
	__u32 bytes = bpf_map__max_entries(bpf->maps.snapshots);

	while (bytes < wanted && bytes < LARGEST_RING_BYTES)
		bytes *= 2;
	bpf_map__set_max_entries(bpf->maps.snapshots, bytes);
}

static int on_snapshot(void *context, void *data, size_t size)
{
	struct stacks *stacks = context;
	const struct stack_record *record = data;

	(void)size;
	if (record->subject.kind == SNAPSHOT_CPU)
		cpu_samples_add(&stacks->cpu, record, stack_store_add(&stacks->store, record));
	else if (record->subject.kind == SNAPSHOT_HEAP)
		heap_sites_add_stack(&stacks->heap, &stacks->store, record);
	else
		wait_samples_add(&stacks->waits, &stacks->store, record);
	/* libbpf reads for as long as records come, which at a high rate is for ever. */
	return record->time_ns > stacks->consume_until_ns ? -EAGAIN : 0;
}

int stacks_open(struct stacks *stacks, const struct perfbpf_bpf *bpf,
		const struct thread_table *threads, struct error *err)
{
	cpu_samples_init(&stacks->cpu);
	heap_sites_init(&stacks->heap);
	if (stack_store_open(&stacks->store, bpf->rodata->task_settings.follow_children, err))
		return -1;
	stacks->store.spaces.lazy = bpf->rodata->task_settings.scope == SCOPE_SYSTEM;
	thread_table_for_each(member, threads)
		spaces_set_member(&stacks->store.spaces, member->pid, true);
	stacks->ring = ring_open(bpf->maps.snapshots, on_snapshot, stacks, err);
	if (!stacks->ring)
		return -1;
	stacks_consume(stacks, NULL); /* the sleepers, before they move */
	return 0;
}

uint64_t stacks_prepare_poll(const struct stacks *stacks, struct pollfd events[2])
{
	uint64_t now_ns = kernel_clock_ns();
	bool deaf = now_ns < stacks->deaf_until_ns;

	events[0] = (struct pollfd){ .fd = deaf ? -1 : map_events_fd(stacks->store.spaces.events),
				     .events = POLLIN };
	events[1] = (struct pollfd){ .fd = ring_buffer__epoll_fd(stacks->ring), .events = POLLIN };
	return deaf ? stacks->deaf_until_ns - now_ns : UINT64_MAX;
}

void stacks_consume(struct stacks *stacks, const struct pollfd events[2])
{
	struct spaces *spaces = &stacks->store.spaces;
	uint64_t now_ns = kernel_clock_ns(), target_events = spaces->target_events;

	stacks->consume_until_ns = now_ns;
	ring_buffer__consume(stacks->ring);
	spaces_advance(spaces, now_ns);
	if (spaces->target_events != target_events)
		stacks->deaf_until_ns = now_ns + GATHER_NS;
	else if (events && events[0].revents)
		stacks->deaf_until_ns = now_ns + DEAF_NS;
}

void stacks_report(struct stacks *stacks, const struct perfbpf_bpf *bpf,
		   const struct thread_table *threads, struct stack_names *names,
		   struct profile *profile)
{
	AUTO_FREE struct wait_indexes *indexes = xcalloc(1, sizeof(*indexes));

	profile_lost(profile, "mappings", (int64_t)map_events_lost(stacks->store.spaces.events));
	wait_table_report(bpf, &stacks->waits, threads, names, indexes, profile);
	request_paths_report(bpf, indexes, profile);
	cpu_samples_report(&stacks->cpu, threads, names, profile);
}

void stacks_close(struct stacks *stacks)
{
	ring_buffer__free(stacks->ring);
	cpu_samples_free(&stacks->cpu);
	heap_sites_free(&stacks->heap);
	vec_free(&stacks->waits.rows);
	stack_store_close(&stacks->store);
}
