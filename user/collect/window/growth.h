/* Cuts the kernel's running totals into intervals that add up to the window. */
#pragma once

#include "collect/signals/requests/table.h"

/* All zeroes is a new one. */
struct intervals {
	struct thread_mark *threads; /* their totals at the last reading */
	struct bucket_mark *buckets;
	struct thread_table table; /* what has happened in the present interval */
	struct request_table requests;
	uint64_t readings;
	double start_s; /* of the present interval, in the window */
	bool saw_requests;
};

/* `last` if the thread has exited, or left the target. */
void intervals_take_thread(struct intervals *intervals, const struct thread_report *report,
			   const struct thread_table *table, bool last);
/* Must precede each request_table_drain(), which deletes what it reads. */
void intervals_take_requests(struct intervals *intervals, const struct perfbpf_bpf *bpf);
/* Ends the present interval at `end_s`, and fills the time, processes and requests of `profile`. */
void intervals_cut(struct intervals *intervals, const struct perfbpf_bpf *bpf,
		   enum request_source source, double end_s, struct profile *profile);
void intervals_free(struct intervals *intervals);
