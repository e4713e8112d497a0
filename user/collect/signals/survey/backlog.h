/* Sorts what a survey found into the backlogs of the target, its groups and its processes. */
#pragma once

#include "collect/signals/survey/listeners.h"
#include "collect/window/signal.h"

enum request_state {
	REQUEST_NONE,
	REQUEST_UNACCEPTED,
	REQUEST_UNREAD,
	REQUEST_HELD,
	REQUEST_PARKED,
	REQUEST_UPSTREAM,
};

/* Of a process, what only earlier intervals may know. */
struct usual_time {
	uint64_t process_id;
	double seconds, weight;
};

typedef VEC(struct usual_time) usual_time_list;

struct backlog_source {
	const struct survey_records *records;
	const listener_list *listeners;
	usual_time_list *usual; /* brought up to date */
	double jiffy_s;
	bool is_interval;
};

enum request_state request_state_of(const struct survey_records *records,
				    const struct survey_record *record);
/* How many requests a record stands for. */
int64_t requests_in(const struct survey_record *record);
/* Needs the profile's processes and groups. Also completes its traffic. */
void backlog_report(const struct backlog_source *source, struct reading *reading);
