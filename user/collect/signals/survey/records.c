#include "collect/signals/survey/records.h"

#include <sys/param.h>
#include <unistd.h>

#include "collect/kernel/map_walk.h"
#include "util/alloc.h"
#include "util/bisect.h"

static int on_record(void *context, void *data, size_t size)
{
	struct survey_records *records = context;
	const struct survey_record *record = data;
	record_list *list = &records->sockets;

	(void)size;
	if (record->kind == RECORD_THREAD)
		list = &records->threads;
	else if (record->kind == RECORD_PROCESS)
		list = &records->processes;
	*vec_push(list) = *record;
	return 0;
}

int survey_records_open(struct survey_records *records, const struct perfbpf_bpf *bpf,
			struct error *err)
{
	records->ring = ring_open(bpf->maps.survey_records, on_record, records, err);
	return records->ring ? 0 : -1;
}

/* An open call of --request is a request that a thread holds. */
static bool add_marked_call(const void *key, const void *value, void *context)
{
	struct survey_records *records = context;
	const struct caller_key *caller = key;
	const struct request_start *start = value;

	*vec_push(&records->sockets) = (struct survey_record){
		.process_id = caller->process,
		.kind = RECORD_UNANSWERED,
		.socket = { .address = caller->id,
			    .progress = start->arrived_ns,
			    .age_ns = records->now_ns - MIN(start->arrived_ns, records->now_ns),
			    .has_entry = true,
			    .was_read = true },
	};
	return false;
}

COMPARISON(by_process, struct survey_record, ASCENDING(a->process_id, b->process_id))
COMPARISON(by_address, struct survey_record, ASCENDING(a->socket.address, b->socket.address))
COMPARISON(by_address_then_process, struct survey_record, by_address(a, b) ?: ASCENDING(PID_OF(a->process_id) == 1, PID_OF(b->process_id) == 1) ?: by_process(a, b))

/* Forked processes share sockets. Each goes to the oldest, but not to init, which only lends them.
 */
static void drop_shared(record_list *sockets)
{
	size_t kept = 0;

	vec_sort(sockets, by_address_then_process);
	vec_for_each(record, sockets)
		if (!kept || by_address(record, &sockets->items[kept - 1]))
			sockets->items[kept++] = *record;
	sockets->len = kept;
}

static void carry_ages(record_list *sockets, const record_list *earlier, uint64_t passed_ns)
{
	vec_for_each(record, sockets) {
		const struct survey_record *before =
			earlier->len ? bsearch(record, earlier->items, earlier->len,
					       sizeof(*record), by_address)
				     : NULL;

		/* A hook's account of a request is exact. */
		if (before && before->kind == record->kind && !record->socket.was_read &&
		    before->socket.progress == record->socket.progress &&
		    (record->kind != RECORD_LISTENER || before->socket.count))
			record->socket.age_ns =
				MAX(record->socket.age_ns, before->socket.age_ns + passed_ns);
	}
}

void survey_records_take(struct survey_records *records, struct perfbpf_bpf *bpf, bool is_last)
{
	struct survey_control *control = &bpf->bss->survey_control;
	AUTO_VEC record_list earlier = records->sockets;
	uint64_t earlier_ns = records->now_ns;
	char nothing;

	records->sockets = (record_list){ 0 };
	records->threads.len = records->processes.len = 0;
	*control = (struct survey_control){ .is_last = is_last };

	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(bpf->links.survey_tasks));

	/* The program writes to the ring. The window's own passes report a lasting failure. */
	while (read(fd, &nothing, sizeof(nothing)) < 0 && errno == EAGAIN)
		;
	ring_buffer__consume(records->ring);
	records->now_ns = control->now_ns ?: earlier_ns;
	records->jiffy = control->jiffy;
	if (bpf->rodata->counts_marked_calls) {
		records->sockets.len = records->processes.len = 0;
		map_walk(bpf->maps.marked_calls, add_marked_call, records);
	}
	vec_sort(&records->threads, by_process);
	vec_sort(&records->processes, by_process);
	drop_shared(&records->sockets);
	carry_ages(&records->sockets, &earlier, records->now_ns - earlier_ns);
}

record_list survey_records_of(const record_list *list, uint64_t process_id)
{
	size_t first = bisect(i, list->len, list->items[i].process_id < process_id);
	size_t end = bisect(i, list->len, list->items[i].process_id <= process_id);

	return (record_list){ .items = first < end ? list->items + first : NULL,
			      .len = end - first };
}

void survey_records_close(struct survey_records *records)
{
	ring_buffer__free(records->ring);
	vec_free(&records->sockets);
	vec_free(&records->threads);
	vec_free(&records->processes);
}
