#include "collect/signals/survey/backlog.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "bpf/protocol/table.h"
#include "collect/kernel/peers.h"
#include "profile/backlog.h"

#define MANY_REPLIES 20
#define FEW_BARE_ACKS 4 /* a connection's first requests get one in any case */

static double seconds(uint64_t ns)
{
	return ns == UINT64_MAX ? NAN : (double)ns / NS_PER_S;
}

/* By its living threads and open connections. NAN if they know of no reply. */
static double quiet_s(const struct survey_records *records, uint64_t process_id)
{
	const record_list threads = survey_records_of(&records->threads, process_id);
	const record_list processes = survey_records_of(&records->processes, process_id);
	uint64_t least_ns = processes.len ? processes.items->process.replied_ns : UINT64_MAX;

	vec_for_each(each, &threads)
		least_ns = MIN(least_ns, each->thread.replied_ns);
	return seconds(least_ns);
}

/* An event loop is away from its sockets for moments, and a busy one for most of the time. */
static bool is_held(const struct survey_records *records, const struct survey_record *record)
{
	const record_list threads = survey_records_of(&records->threads, record->process_id);
	const record_list own = survey_records_of(&records->processes, record->process_id);
	double lately_s = fmin(seconds(record->socket.age_ns), OLD_S) / 2;
	double count = threads.len ? threads.items->thread.siblings : 0;

	if (record->socket.attention >= ATTENTION_POLLER)
		return false;
	if (record->socket.attention == ATTENTION_NONE) {
		/* A proxy may take a socket out of its set while it waits for the upstream. */
		if ((record->socket.was_read || (own.len && own.items->process.upstream)) &&
		    count &&
		    vec_sum(each, &threads, each->thread.polls && each->thread.for_work) >= count)
			return false;
		if (count != 1)
			return true;
	}
	return !vec_find(
		each, &threads,
		(each->thread.serves || each->thread.tid == (__u32)PID_OF(each->process_id)) &&
			seconds(each->thread.turned_ns) < lately_s);
}

/* One client that waits on a Unix socket may as well follow a stream of events. */
static bool is_lone_guess(const struct survey_records *records, const struct survey_record *record)
{
	return record->socket.is_unix && !record->socket.was_read &&
	       !vec_find(other, &records->sockets,
			 other != record && other->kind == RECORD_UNANSWERED &&
				 !memcmp(&other->socket.port, &record->socket.port,
					 sizeof(other->socket.port)));
}

static enum request_state state_of_unanswered(const struct survey_records *records,
					      const struct survey_record *record)
{
	const struct socket_record *socket = &record->socket;

	if (is_held(records, record))
		return is_lone_guess(records, record) ? REQUEST_PARKED : REQUEST_HELD;
	if (socket->was_read)
		return REQUEST_PARKED;
	/* Some protocols let the client have the last word. The server then waits for more. */
	if (socket->attention == ATTENTION_READER || socket->is_unix ||
	    (socket->count && socket->count < MANY_REPLIES))
		return REQUEST_NONE;
	return REQUEST_PARKED;
}

enum request_state request_state_of(const struct survey_records *records,
				    const struct survey_record *record)
{
	switch (record->kind) {
	case RECORD_LISTENER:
		return record->socket.count ? REQUEST_UNACCEPTED : REQUEST_NONE;
	case RECORD_UNREAD:
		return REQUEST_UNREAD;
	case RECORD_UNANSWERED:
		return state_of_unanswered(records, record);
	case RECORD_UPSTREAM:
		return REQUEST_UPSTREAM;
	default:
		return REQUEST_NONE;
	}
}

int64_t requests_in(const struct survey_record *record)
{
	return record->kind == RECORD_LISTENER ? record->socket.count : 1;
}

/* A listener's connections are taken to have come evenly, from its oldest to its newest. */
static double age_s(const struct survey_record *record, int64_t index)
{
	double oldest_s = seconds(record->socket.age_ns), count = (double)requests_in(record);

	return oldest_s - (oldest_s - seconds(record->socket.youngest_ns)) * (double)index /
				  fmax(count - 1, 1);
}

static void add_open(struct open_requests *open, double age)
{
	open->count++;
	open->old += age >= OLD_S;
	open->oldest_s = fmax(open->oldest_s, age);
}

/* For a request that was read before the hooks were there, so that its protocol is unknown. */
static bool never_waited_before(const struct socket_record *socket)
{
	return !socket->was_read && socket->count >= MANY_REPLIES &&
	       socket->bare_acks <= FEW_BARE_ACKS;
}

static void add_parked(struct backlog *backlog, const struct socket_record *socket, double age)
{
	bool is_first = !socket->count && !socket->is_unix;

	add_open(&backlog->parked, age);
	/* The server has answered others since, or this client is used to waiting. */
	if (age > backlog->quiet_s + TOGETHER_S ||
	    (socket->was_read && !is_first && !socket->was_quick))
		return;
	if (PROTOCOL_GET(socket->protocol, answers_all) || never_waited_before(socket))
		add_open(&backlog->owed, age);
	else if (!is_first || !PROTOCOL_GET(socket->protocol, has_blocking_commands))
		add_open(&backlog->doubtful, age);
}

static void add_request(struct backlog *backlog, enum request_state state,
			const struct socket_record *socket, double age, double window_s)
{
	struct open_requests *const lists[] = { [REQUEST_UNACCEPTED] = &backlog->unaccepted,
						[REQUEST_UNREAD] = &backlog->unread,
						[REQUEST_HELD] = &backlog->held,
						[REQUEST_UPSTREAM] = &backlog->upstream };
	double waited = age - seconds(socket->sending_ns);

	if (state == REQUEST_PARKED)
		add_parked(backlog, socket, waited);
	else
		add_open(lists[state], waited);
	if (state == REQUEST_UPSTREAM)
		return;
	backlog->seen = true;
	backlog->open_s += fmin(age, window_s);
}

/* The backlogs that one process counts in: the target's, its group's and its own. */
struct owners {
	pid_t pid;
	struct backlog *backlogs[3];
};

typedef VEC(struct owners) owners_list;

#define for_each_backlog(backlog, owners)                                                          \
	for (struct backlog *const *at_ = (owners)->backlogs, *backlog;                            \
	     at_ < (owners)->backlogs + ARRAY_LEN((owners)->backlogs) && ((backlog) = *at_);       \
	     at_++)

COMPARISON(by_process, struct owners, ASCENDING(a->pid, b->pid))

static const struct owners *owners_of(const owners_list *list, uint64_t process_id)
{
	return list->len ? bsearch(&(struct owners){ .pid = PID_OF(process_id) }, list->items,
				   list->len, sizeof(*list->items), by_process)
			 : NULL;
}

static owners_list list_owners(const struct reading *reading)
{
	struct profile *profile = reading->profile;
	owners_list list = { 0 };

	profile->backlog = EMPTY_BACKLOG;
	vec_for_each(group, &profile->groups)
		group->backlog = profile->backlog;
	vec_for_each(process, &profile->processes) {
		struct group *group =
			vec_find(each, &profile->groups, each->name == process->group);

		process->backlog = profile->backlog;
		*vec_push(&list) = (struct owners){ (pid_t)process->pid,
						    { &profile->backlog, &process->backlog,
						      group ? &group->backlog : NULL } };
	}
	vec_sort(&list, by_process);
	return list;
}

COMPARISON(usual_by_process, struct usual_time, ASCENDING(a->process_id, b->process_id))

/* Each interval halves the weight of those before it, so an idle process soon has no say. */
static struct usual_time usual_of(const usual_time_list *earlier, const struct member *member)
{
	struct usual_time usual = { member->id, NAN, (double)histogram_count(&member->histogram) };
	const struct usual_time *known = earlier->len
						 ? bsearch(&usual, earlier->items, earlier->len,
							   sizeof(*known), usual_by_process)
						 : NULL;

	if (usual.weight > 0)
		usual.seconds = histogram_distribution(&member->histogram).p95 / MS_PER_S;
	if (known && known->weight > 0)
		usual_add(&usual.seconds, &usual.weight, known->seconds,
			  fmax(known->weight / 2, FLT_MIN));
	return usual;
}

static double stopped_s(const struct survey_records *records, uint64_t process_id)
{
	const record_list threads = survey_records_of(&records->threads, process_id);
	uint64_t least_ns = threads.len ? UINT64_MAX : 0;

	vec_for_each(each, &threads)
		least_ns = MIN(least_ns, each->thread.stopped ? MAX(each->thread.state_ns,
								    each->thread.asleep_ns)
							      : 0);
	return seconds(least_ns);
}

static void add_process(const struct backlog_source *source, const struct owners *owners,
			const struct member *member, const struct usual_time *usual)
{
	const struct survey_records *records = source->records;
	const record_list own = survey_records_of(&records->processes, member->id);
	const record_list threads = survey_records_of(&records->threads, member->id);
	double quiet = quiet_s(records, member->id), upstream_quiet = NAN;

	vec_for_each(each, &threads)
		upstream_quiet = fmin(upstream_quiet, seconds(each->thread.relayed_ns));
	/* Also by its threads that have exited. */
	vec_for_each(row, &member->threads)
		if (row->totals.replied_jiffy)
			quiet = fmin(quiet, fmax((double)(__s64)(records->jiffy -
								 row->totals.replied_jiffy),
						 0) *
						    source->jiffy_s);
	for_each_backlog(backlog, owners)
	{
		backlog->quiet_s = fmin(backlog->quiet_s, quiet);
		backlog->upstream_quiet_s = fmin(backlog->upstream_quiet_s, upstream_quiet);
		usual_add(&backlog->usual_s, &backlog->usual_weight, usual->seconds, usual->weight);
		backlog->seen |= own.len;
		backlog->connections += own.len ? own.items->process.connections : 0;
		backlog->served += own.len ? own.items->process.served : 0;
	}
}

static void add_processes(const struct backlog_source *source, const owners_list *list,
			  const struct reading *reading)
{
	usual_time_list usual = { 0 };

	thread_table_for_each(member, reading->threads) {
		const struct owners *owners = owners_of(list, member->id);

		if (!owners)
			continue;
		*vec_push(&usual) = usual_of(source->usual, member);
		add_process(source, owners, member, &usual.items[usual.len - 1]);
	}
	vec_sort(&usual, usual_by_process);
	vec_free(source->usual);
	*source->usual = usual;
}

static void add_listeners(const struct backlog_source *source, const owners_list *list)
{
	vec_for_each(listener, source->listeners) {
		const struct owners *owners = owners_of(list, listener->process_id);
		struct listener_losses losses =
			source->is_interval ? listener->interval : listener->window;

		if (!owners)
			continue;
		for_each_backlog(backlog, owners)
		{
			backlog->seen = true;
			backlog->refused += losses.refused;
			backlog->abandoned += losses.abandoned;
			if (losses.abandoned)
				backlog->abandoning_s = fmax(backlog->abandoning_s,
							     seconds(listener->leaving_to_ns -
								     listener->leaving_from_ns));
		}
	}
}

/* One stopped process stops the whole if it is all there is, or is awaited while none answers. */
static void add_stops(const struct survey_records *records, const owners_list *list,
		      struct profile *profile)
{
	double all_s = list->len && profile->target.kind != TARGET_SYSTEM ? INFINITY : 0;

	vec_for_each(each, &records->threads) {
		const struct owners *owners = owners_of(list, each->process_id);

		if (!owners || each->thread.tid != (__u32)owners->pid)
			continue;

		double stopped = stopped_s(records, each->process_id);

		all_s = fmin(all_s, stopped);
		if (!(stopped > 0) || !owners->backlogs[1]->seen)
			continue;

		bool is_awaited = vec_find(socket, &records->sockets,
					   socket->process_id == each->process_id &&
						   socket->kind != RECORD_UPSTREAM);

		for_each_backlog(backlog,
				 owners) if (backlog == owners->backlogs[1] ||
					     (is_awaited && !(backlog->quiet_s < stopped / 2)))
			backlog->stopped_s = fmax(backlog->stopped_s, stopped);
	}
	if (all_s > 0 && isfinite(all_s)) {
		profile->backlog.seen = true;
		profile->backlog.stopped_s = fmax(profile->backlog.stopped_s, all_s);
	}
}

static void add_to_traffic(struct profile *profile, const struct socket_record *socket, double age)
{
	profile->traffic.open_at_end++;
	profile->traffic.open_at_end_s += age;
	profile->traffic.arrived += age < profile->window.seconds;
	if (!socket->has_entry)
		profile->evidence.in_flight_offset_s -= fmin(age, profile->window.seconds);
}

void backlog_report(const struct backlog_source *source, struct reading *reading)
{
	struct profile *profile = reading->profile;
	AUTO_VEC owners_list list = list_owners(reading);

	add_processes(source, &list, reading);
	add_listeners(source, &list);
	vec_for_each(record, &source->records->sockets) {
		const struct owners *owners = owners_of(&list, record->process_id);
		enum request_state state = request_state_of(source->records, record);

		if (owners && state == REQUEST_UPSTREAM)
			for_each_backlog(backlog,
					 owners) if (age_s(record, 0) >= backlog->upstream.oldest_s)
				backlog->upstream_peer = peer_text(&record->socket.peer, profile);
		for (int64_t i = 0; owners && state && i < requests_in(record); i++) {
			for_each_backlog(backlog, owners)
				add_request(backlog, state, &record->socket, age_s(record, i),
					    profile->window.seconds);
			if (state != REQUEST_UPSTREAM)
				add_to_traffic(profile, &record->socket, age_s(record, i));
		}
	}
	add_stops(source->records, &list, profile);
	profile->traffic.refused = profile->backlog.refused;
	profile->traffic.abandoned = profile->backlog.abandoned;
}
