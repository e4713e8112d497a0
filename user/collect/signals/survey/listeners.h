/* What the target's listening sockets have lost: connections refused, and clients that left. */
#pragma once

#include "collect/signals/survey/records.h"

struct listener_losses {
	int64_t refused, abandoned;
};

struct listener {
	uint64_t address, process_id;
	struct port_key port;
	long long overflows; /* of its namespace, when `drops` last grew */
	__u32 drops;
	__u64 abandoned;			 /* the kernel's counts at the last survey */
	struct listener_losses window, interval; /* the caller clears the second */
	uint64_t leaving_from_ns, leaving_to_ns; /* the last spell in which clients kept leaving */
	bool was_left;				 /* between the last two surveys */
	bool is_open, had_queue;
};

typedef VEC(struct listener) listener_list;

/* A closed one stays, with its counts, until listeners_restart() finds it with `forget_closed`. */
void listeners_update(listener_list *listeners, const struct survey_records *records);
void listeners_restart(listener_list *listeners, bool forget_closed);
