#include "collect/stacks/map_events.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <string.h>

#include "collect/kernel/clock.h"
#include "collect/kernel/cpus.h"
#include "collect/kernel/perf_access.h"
#include "collect/kernel/privileges.h"
#include "util/alloc.h"

/* For each CPU. Every process writes to it, also while perfbpf waits its turn for a CPU. */
#define RING_PAGES 128
#define MOST_PAGES 2048 /* of all CPUs together, unless each has the least */
#define LEAST_RING_PAGES 16
#define UNPRIVILEGED_RING_PAGES 32 /* three such fit the locked memory that any user is allowed */

struct map_events {
	int map_fd; /* libbpf's reader wants one */
	struct perf_buffer *rings;
	VEC(struct map_event) pending;
	size_t handled;		    /* of `pending` */
	uint64_t complete_until_ns; /* every CPU's events up to here are in `pending` */
	uint64_t lost;
};

static enum bpf_perf_event_ret on_record(void *context, int cpu, struct perf_event_header *header)
{
	struct map_events *events = context;
	struct map_event event;

	(void)cpu;
	if (map_record_parse(header, &event, &events->lost))
		*vec_push(&events->pending) = event;
	return LIBBPF_PERF_EVENT_CONT;
}

/* Returns 0 or -errno. */
static int open_rings(struct map_events *events, const cpu_vec *cpus)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.watermark = true,
		.wakeup_watermark = 1,
	};
	LIBBPF_OPTS(perf_buffer_raw_opts, options, .cpu_cnt = (int)cpus->len, .cpus = cpus->items,
		    .map_keys = cpus->items);
	size_t pages = privileges_held(CAPABILITY(IPC_LOCK)) ? RING_PAGES : UNPRIVILEGED_RING_PAGES;

	while (pages > LEAST_RING_PAGES && pages * cpus->len > MOST_PAGES)
		pages /= 2;
	events->map_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "map_events", sizeof(int),
					sizeof(int), cpus->items[cpus->len - 1] + 1, NULL);
	if (events->map_fd >= 0)
		events->rings = perf_buffer__new_raw(events->map_fd, pages, &attr, on_record,
						     events, &options);
	return events->rings ? 0 : -errno;
}

struct map_events *map_events_open(struct error *err)
{
	struct map_events *events = xcalloc(1, sizeof(*events));
	AUTO_VEC cpu_vec cpus = cpus_online(POSSIBLE_CPUS);

	events->map_fd = -1;

	int result = cpus.len ? open_rings(events, &cpus) : -ENODEV;

	if (!result)
		return events;
	if (!perf_fail_if_refused(err))
		fail(err, ERROR_CANNOT_PROFILE,
		     "cannot follow mappings with a perf event: %s. perfbpf needs sysfs, and "
		     "CAP_IPC_LOCK or room under ulimit -l.",
		     strerror(-result));
	map_events_close(events);
	return NULL;
}

int map_events_fd(const struct map_events *events)
{
	return perf_buffer__epoll_fd(events->rings);
}

COMPARISON(by_time, struct map_event,
	   ASCENDING(a->time_ns, b->time_ns) ?: ASCENDING(a->kind, b->kind))

static void refill(struct map_events *events)
{
	if (events->handled) {
		events->pending.len -= events->handled;
		memmove(events->pending.items, events->pending.items + events->handled,
			events->pending.len * sizeof(struct map_event));
		events->handled = 0;
	}
	events->complete_until_ns = kernel_clock_ns();
	perf_buffer__consume(events->rings);
	vec_sort(&events->pending, by_time);
}

void map_events_until(struct map_events *events, uint64_t time_ns,
		      void (*handle)(const struct map_event *event, void *context), void *context)
{
	if (time_ns > events->complete_until_ns)
		refill(events);
	for (; events->handled < events->pending.len; events->handled++) {
		struct map_event *event = &events->pending.items[events->handled];

		if (event->time_ns > time_ns)
			break;
		handle(event, context);
		free(event->mapping.path);
	}
}

uint64_t map_events_lost(const struct map_events *events)
{
	return events->lost;
}

void map_events_close(struct map_events *events)
{
	if (!events)
		return;
	for (size_t i = events->handled; i < events->pending.len; i++)
		free(events->pending.items[i].mapping.path);
	vec_free(&events->pending);
	perf_buffer__free(events->rings);
	release_fd(&events->map_fd);
	free(events);
}
