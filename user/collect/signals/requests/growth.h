/* Turns the kernel's histograms of response times into what they gained since the last look. */
#pragma once

#include "collect/signals/requests/table.h"

/* All zeroes is a new one. */
struct request_growth {
	struct bucket_mark *marks; /* each bucket at the last look */
	uint64_t looks;
	struct request_table table; /* what has been gained; the caller empties it */
};

/* Must precede each request_table_drain(), which deletes what it reads. */
void request_growth_take(struct request_growth *growth, const struct perfbpf_bpf *bpf,
			 struct thread_table *threads);
void request_growth_free(struct request_growth *growth);
