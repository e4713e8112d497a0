/* One survey of the target's sockets and threads, and what only earlier ones can tell of it. */
#pragma once

#include "collect/window/window.h"

typedef VEC(struct survey_record) record_list;

/* All zeroes is a new one. */
struct survey_records {
	struct ring_buffer *ring;
	uint64_t now_ns, jiffy;		/* by the kernel's clocks */
	record_list sockets;		/* by address, each once */
	record_list threads, processes; /* by process */
};

int survey_records_open(struct survey_records *records, const struct perfbpf_bpf *bpf,
			struct error *err);
/* Replaces them. Something that has not moved since the last survey has aged by that time. */
void survey_records_take(struct survey_records *records, struct perfbpf_bpf *bpf, bool is_last);
/* The run of one process's records in `threads` or `processes`. It owns nothing. */
record_list survey_records_of(const record_list *list, uint64_t process_id);
void survey_records_close(struct survey_records *records);
