/* Keeps up with the target's code, and hands each copy of a stack to the signals that listen. */
#include <sys/param.h>

#include "collect/kernel/clock.h"
#include "collect/window/signal.h"

#define LEAST_RING_BYTES (4U << 20) /* it must last while a JVM's tables are first read */
/* Any process's exec wakes perfbpf. After a stranger's, it stops listening for this long. */
#define MUTE_NS (50 * NS_PER_MS)
#define GATHER_NS (3 * NS_PER_MS) /* after the target's, while its libraries load */

struct snapshots {
	struct window *window;
	struct ring_buffer *ring;
	size_t mappings_index; /* in window->polled */
	uint64_t consume_until_ns, muted_until_ns;
};

static void configure(struct signal_instance *self)
{
	bpf_map__set_max_entries(self->window->bpf->maps.snapshots, LEAST_RING_BYTES);
}

static int on_snapshot(void *context, void *data, size_t size)
{
	const struct snapshots *snapshots = context;
	const struct stack_record *record = data;

	(void)size;
	vec_for_each(listener, &snapshots->window->listeners)
		listener->take(listener->context, record);
	/* libbpf reads for as long as records come, which at a high rate is for ever. */
	return record->time_ns > snapshots->consume_until_ns ? -EAGAIN : 0;
}

static void consume(struct snapshots *snapshots)
{
	struct spaces *spaces = &snapshots->window->stacks.spaces;

	snapshots->consume_until_ns = kernel_clock_ns();
	memory_cache_expire(spaces->vms.cache);
	ring_buffer__consume(snapshots->ring);
	spaces_advance(spaces, snapshots->consume_until_ns);
	/* A runtime that is ready is told to the kernel side now, before its first snapshot. */
	spaces_for_each_living(process, spaces)
		spaces_vm(spaces, process);
}

static int attach(struct signal_instance *self, struct error *err)
{
	struct snapshots *snapshots = self->state;
	struct window *window = snapshots->window = self->window;

	if (stack_store_open(&window->stacks, !window->target.no_children, err))
		return -1;
	window->stacks.spaces.vms.map_fd = bpf_map__fd(window->bpf->maps.vms);
	window->stacks.spaces.vms.control = &window->bpf->bss->vm_control;
	window->stacks.spaces.vms.disabled = feature_is_disabled("runtimes");
	window->stacks.spaces.lazy = window->target.scope == SCOPE_SYSTEM;
	thread_table_for_each(member, &window->threads)
		spaces_set_member(&window->stacks.spaces, member->pid, true);
	snapshots->ring = ring_open(window->bpf->maps.snapshots, on_snapshot, snapshots, err);
	if (!snapshots->ring)
		return -1;
	window_poll(window, ring_buffer__epoll_fd(snapshots->ring));
	snapshots->mappings_index = window_poll(window, -1);
	consume(snapshots); /* the sleepers, before they move */
	return 0;
}

static uint64_t step(struct signal_instance *self, uint64_t now_ns)
{
	struct snapshots *snapshots = self->state;
	const struct spaces *spaces = &self->window->stacks.spaces;
	struct pollfd *mappings = &self->window->polled.items[snapshots->mappings_index];
	uint64_t target_events = spaces->target_events;

	consume(snapshots);
	if (spaces->target_events != target_events)
		snapshots->muted_until_ns = now_ns + GATHER_NS;
	else if (mappings->revents)
		snapshots->muted_until_ns = now_ns + MUTE_NS;

	bool muted = now_ns < snapshots->muted_until_ns;

	mappings->fd = muted ? -1 : map_events_fd(spaces->events);
	mappings->revents = 0;
	return muted ? snapshots->muted_until_ns : window_next_reading_ns(self->window, now_ns);
}

static void take_thread(struct signal_instance *self, const struct thread_report *report,
			enum pass pass)
{
	if (pass == PASS_FIND && self->window->opened_ns &&
	    report->totals.tid == report->totals.pid)
		spaces_set_member(&self->window->stacks.spaces, (pid_t)report->totals.pid,
				  !report->left_target);
}

static void read_snapshots(struct signal_instance *self, struct reading *reading)
{
	const struct stack_store *stacks = &self->window->stacks;
	struct snapshots *snapshots = self->state;
	run_name_list run_names = { 0 };

	consume(snapshots);
	if (self->window->bpf->bss->window.end_ns != NEVER_NS) {
		ring_buffer__free(snapshots->ring); /* naming stacks needs most memory */
		snapshots->ring = NULL;
	}
	thread_table_for_each(member, reading->threads)
		if (!member->in_kernel)
			run_names_add(&run_names, member->exited ? 0 : member->pid, member->name);
	reading->names = stack_names_create(stacks, &run_names, reading->profile);
	run_names_free(&run_names);
	profile_lost(reading->profile, "mappings", (int64_t)map_events_lost(stacks->spaces.events));
}

static void close_snapshots(struct signal_instance *self)
{
	struct snapshots *snapshots = self->state;

	ring_buffer__free(snapshots->ring);
	stack_store_close(&self->window->stacks);
}

const struct signal snapshots_signal = {
	.state_size = sizeof(struct snapshots),
	.configure = configure,
	.attach = attach,
	.step = step,
	.take_thread = take_thread,
	.read = read_snapshots,
	.close = close_snapshots,
};
