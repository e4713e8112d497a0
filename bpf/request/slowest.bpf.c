/* The slowest requests that each CPU has seen answered. */
#include "bpf/offcpu/objects.h"
#include "bpf/request/request.h"

__u64 slow_floor_ns SEC(".bss");

PER_CPU(struct slow_records) slowest SEC(".maps");

/* The request's own place, if an earlier write of its reply took one; else the fastest one's. */
__global int place_among_slowest(struct slow_records *list, __u64 arrived_ns)
{
	__u64 least_ns = FOREVER_NS;
	int place = 0;

#pragma nounroll
	for (int i = 0; list && i < SLOWEST; i++) {
		if (list->records[i].arrived_ns == arrived_ns)
			return i;
		if (list->records[i].response_ns < least_ns) {
			least_ns = list->records[i].response_ns;
			place = i;
		}
	}
	return place;
}

int note_slow_request(struct request *request)
{
	struct slow_records *list = only_entry(&slowest);
	const struct thread *thread = current_thread();

	if (!request || !list || !thread)
		return 0;

	struct slow_record *record = &list->records[bounded(
		place_among_slowest(list, request->start.arrived_ns), SLOWEST)];

	record->arrived_ns = request->start.arrived_ns;
	record->read_ns = request->start.read_ns;
	record->response_ns = request->answered_ns - request->start.arrived_ns;
	record->key = request->key;
	record->tid = thread->totals.tid;
	record->straight = request->straight;
	record->peer = (struct peer){};
	if (request->socket)
		read_peer((void *)request->socket, &record->peer);
	bpf_probe_read_kernel(&record->path, sizeof(record->path), &request->path);
	record = &list->records[bounded(place_among_slowest(list, FOREVER_NS), SLOWEST)];
	slow_floor_ns = max_u64(slow_floor_ns, record->response_ns);
	return 0;
}
