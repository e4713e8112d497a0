#include "collect/signals/survey/listeners.h"

#include <string.h>
#include <sys/param.h>

#include "collect/kernel/procfs.h"

#define SPELL_ENDS_AFTER_NS (5 * NS_PER_S)
#define MOST_LISTENERS 4096

static bool is_at(const struct listener *listener, const struct port_key *port)
{
	return !memcmp(&listener->port, port, sizeof(*port));
}

static void add_losses(struct listener *listener, struct listener_losses losses, uint64_t now_ns)
{
	listener->window.refused += losses.refused;
	listener->interval.refused += losses.refused;
	listener->window.abandoned += losses.abandoned;
	listener->interval.abandoned += losses.abandoned;

	bool was_left = listener->was_left;

	listener->was_left = losses.abandoned;
	if (!losses.abandoned)
		return;
	if (!was_left && now_ns > listener->leaving_to_ns + SPELL_ENDS_AFTER_NS)
		listener->leaving_from_ns = now_ns;
	listener->leaving_to_ns = now_ns;
}

/*
 * A listener also counts stray segments as drops, and with TCP_DEFER_ACCEPT one of every handshake.
 * Only its network namespace counts overflows alone, but those of all its listeners.
 */
static int64_t take_refusals(struct listener *listener, const struct survey_record *record)
{
	if (record->socket.drops <= listener->drops)
		return 0;

	int64_t drops = record->socket.drops - listener->drops, before = listener->overflows;

	listener->overflows = procfs_listen_overflows(PID_OF(record->process_id));
	if (before < 0 || listener->overflows < before ||
	    (record->socket.defers_accept && !record->socket.count && !listener->had_queue))
		return 0;
	return MIN(drops, listener->overflows - before);
}

static void update(listener_list *listeners, const struct survey_record *record, uint64_t now_ns)
{
	const struct socket_record *socket = &record->socket;
	struct listener *listener = vec_find(
		each, listeners, each->address == socket->address && is_at(each, &socket->port));
	/* Listeners on one port share its count of the abandoned, which goes to the first. */
	bool is_first = !vec_find(each, listeners, each->is_open && is_at(each, &socket->port));

	if (!listener && listeners->len >= MOST_LISTENERS)
		return;
	if (listener) {
		add_losses(
			listener,
			(struct listener_losses){
				take_refusals(listener, record),
				is_first ? (int64_t)(socket->abandoned - listener->abandoned) : 0 },
			now_ns);
	} else {
		listener = vec_push(listeners);
		listener->address = socket->address;
		listener->port = socket->port;
		listener->overflows =
			socket->is_unix ? -1 : procfs_listen_overflows(PID_OF(record->process_id));
	}
	listener->process_id = record->process_id;
	listener->drops = socket->drops;
	listener->had_queue = socket->count;
	listener->abandoned = socket->abandoned;
	listener->is_open = true;
}

void listeners_update(listener_list *listeners, const struct survey_records *records)
{
	vec_for_each(listener, listeners)
		listener->is_open = false;
	vec_for_each(record, &records->sockets)
		if (record->kind == RECORD_LISTENER)
			update(listeners, record, records->now_ns);
}

void listeners_restart(listener_list *listeners, bool forget_closed)
{
	size_t kept = 0;

	vec_for_each(listener, listeners) {
		listener->interval = (struct listener_losses){ 0 };
		if (listener->is_open || !forget_closed)
			listeners->items[kept++] = *listener;
	}
	listeners->len = kept;
}
