#include "collect/signals/endpoints/actors.h"

#include "util/units.h"

#define MOST_ACTORS 65536
#define MOST_STACKS 65536
#define STACKS_OF_BACKGROUND_WORK 3000 /* half a minute's; their samples wait for it to end */
#define QUIET_NS (30 * NS_PER_S)
#define DONE_NS (200 * NS_PER_MS) /* the same, once its request has been answered */

struct actor_key {
	uint64_t process_id; /* 0 for a thread */
	uint64_t id;
};

struct actor {
	struct actor_key key;
	struct work *work; /* or NULL */
	uint64_t seen_ns;
	/* Since its last event on a socket. */
	uint64_t stretch_began_ns, stretch_cpu_ns;
	bool has_called;      /* that was a call to an upstream */
	uint64_t moved_on_ns; /* it has parked then, or has answered a request that was read then */
	bool reads;	      /* requests, so what its parent does is no matter */
	UT_hash_handle hh;
};

static void forget(struct actors *actors, struct actor *actor)
{
	HASH_DEL(actors->table, actor); // NOLINT(clang-analyzer-unix.Malloc)
	work_release(actors->ledger, actor->work);
	free(actor);
}

static struct actor *actor_at(struct actors *actors, struct actor_key key, uint64_t now_ns)
{
	struct actor *actor;

	HASH_FIND(hh, actors->table, &key, sizeof(key), actor);
	if (!actor) {
		actor = xcalloc(1, sizeof(*actor));
		actor->key = key;
		HASH_ADD(hh, actors->table, key, sizeof(key), actor);
	}
	actor->seen_ns = now_ns;
	return actor;
}

static bool has_tasks(const struct trace_event *event)
{
	return event->flags & TRACE_HAS_TASKS;
}

static struct actor *actor_of(struct actors *actors, const struct trace_event *event)
{
	const struct actor_key thread = { 0, event->thread },
			       task = { event->process_id, event->task };

	return actor_at(actors, has_tasks(event) ? task : thread, event->time_ns);
}

static void turn_to(struct actors *actors, struct actor *actor, struct work *work)
{
	work_assign(actors->ledger, &actor->work, work);
}

static struct work *begin_work(struct actors *actors, struct actor *actor,
			       struct title_book *service, const struct trace_event *event,
			       struct work *hint)
{
	struct work *work = work_create(service, event);

	work->hint = work_hold(hint);
	turn_to(actors, actor, NULL);
	return actor->work = work;
}

static bool is_of_pool(const struct trace_event *event)
{
	return event->flags & TRACE_OF_POOL && !has_tasks(event);
}

static bool has_ended(const struct work *work)
{
	return work && work->span && !work->span->is_open;
}

/* What a goroutine's parent works for, which a reply may yet tell. */
static struct work *parents_work(struct actors *actors, struct title_book *service,
				 const struct trace_event *event)
{
	struct actor *parent = actor_at(
		actors, (struct actor_key){ event->process_id, event->parent }, event->time_ns);
	struct work *work = work_root(parent->work);

	if (!work || has_ended(work))
		return begin_work(actors, parent, service, event, NULL);
	return work;
}

static struct work *work_of(struct actors *actors, struct actor *actor, struct title_book *service,
			    const struct trace_event *event)
{
	struct work *work = work_root(actor->work), *hint = work ? work_root(work->hint) : NULL;

	/* The task has gone on to something else, or a new one has the address of its context. */
	if (has_tasks(event) && (has_ended(work) || has_ended(hint)))
		work = NULL;
	if (work && !work->span && work->stacks.len >= STACKS_OF_BACKGROUND_WORK)
		work = NULL;
	if (!work) {
		bool has_parent = event->parent && event->parent != event->task && !actor->reads;

		work = begin_work(actors, actor, service, event,
				  has_parent ? parents_work(actors, service, event) : NULL);
		work->for_requests = is_of_pool(event);
	}
	work->ended_ns = event->time_ns;
	return work;
}

static void leave_after_gap(struct actors *actors, struct actor *actor,
			    const struct trace_event *event)
{
	if (event->flags & TRACE_AFTER_GAP && !has_tasks(event) && actor->work &&
	    work_root(actor->work)->ended_ns != event->time_ns)
		turn_to(actors, actor, NULL);
}

struct work *actors_work(struct actors *actors, struct title_book *service,
			 const struct trace_event *event)
{
	struct actor *actor = actor_of(actors, event);

	leave_after_gap(actors, actor, event);
	struct work *work = work_of(actors, actor, service, event), *hint = work_root(work->hint);
	struct span *alone = event->weight == 1 ? span_alone(service) : NULL;

	if (!has_tasks(event) || work->span)
		return work;
	/* Go's HTTP client writes from a goroutine of its own, and asyncio's tasks have no parent.
	 */
	work->for_requests = true;
	if (alone && !(hint && hint->span))
		work_assign(actors->ledger, &work->hint, &alone->work);
	return work;
}

static void give_segment(struct work *work, const struct trace_event *event)
{
	if (!work)
		return;
	work->ended_ns = event->time_ns;
	if (event->cpu_ns != UNKNOWN_NS && !has_tasks(event))
		work->cpu_ns += event->cpu_ns;
}

/* A loop has left the request in hand, and has come back to this one for a reason that is unseen.
 */
static bool has_resumed(const struct actor *actor, const struct work *work,
			const struct work *subject, const struct trace_event *event)
{
	return work && work->span && subject && subject != work && !has_tasks(event) &&
	       event->flags & TRACE_ANSWERS &&
	       (actor->has_called || subject->span->read_ns < actor->moved_on_ns);
}

/*
 * A server that reads many requests before it replies to any has worked for the last that it read.
 * Any other has worked for the one that it answers.
 */
static void take_reply(struct actors *actors, struct actor *actor, const struct trace_event *event,
		       struct work *subject)
{
	struct work *work = work_root(actor->work), *hint = work ? work_root(work->hint) : NULL;
	bool is_anothers = work && work->handed_back && hint && hint->span && hint->span->is_open;

	if (work && !work->span && subject && !is_anothers) {
		give_segment(work, event);
		work_merge(work, subject->span);
	} else if (has_resumed(actor, work, subject, event)) {
		work_move_end(work, subject, actor->stretch_began_ns, actor->stretch_cpu_ns);
		give_segment(subject, event);
	} else {
		give_segment(work && work->span ? work : subject, event);
	}
	if (subject && subject->span->read_ns > actor->moved_on_ns)
		actor->moved_on_ns = subject->span->read_ns;
	turn_to(actors, actor, NULL);
}

/* The woken thread takes over a request, or takes back the result of one. */
static void take_wake(struct actors *actors, struct actor *waker, struct title_book *service,
		      const struct trace_event *event)
{
	struct work *work =
		is_of_pool(event) ? work_of(actors, waker, service, event) : work_root(waker->work);
	struct actor *woken =
		actor_at(actors, (struct actor_key){ 0, event->woken }, event->time_ns);
	struct work *awaited = work_root(woken->work);
	bool awaits = event->flags & TRACE_WOKEN_HOLDS && awaited && awaited->span &&
		      awaited->span->is_open;

	give_segment(work, event);
	if (work && !work->span && event->flags & TRACE_WOKEN_HOLDS) {
		work->handed_back = true;
		if (awaits)
			work_merge(work, awaited->span);
		else
			turn_to(actors, woken, work);
		turn_to(actors, waker, NULL);
	} else if (!awaits) {
		struct work *hint = work && !work->span ? work_root(work->hint) : work;

		begin_work(actors, woken, service, event, hint)->for_requests = false;
	}
}

static void take_mark(struct actors *actors, struct actor *actor, struct title_book *service,
		      const struct trace_event *event, struct work *subject)
{
	if (subject && !actor->work)
		turn_to(actors, actor, subject);
	struct work *work = work_of(actors, actor, service, event);

	give_segment(work, event);
	if (work->stacks.len < MOST_STACKS)
		*vec_push(&work->stacks) = (struct taken_stack){ event->mark, event->time_ns };
}

static void note_stretch(struct actor *actor, const struct trace_event *event)
{
	if (event->flags & TRACE_AFTER_GAP && event->weight)
		actor->moved_on_ns = event->time_ns;
	if (event->kind == TRACE_MARK || event->kind == TRACE_WAKE) {
		actor->stretch_cpu_ns += event->cpu_ns == UNKNOWN_NS ? 0 : event->cpu_ns;
		return;
	}
	actor->stretch_began_ns = event->time_ns;
	actor->stretch_cpu_ns = 0;
	actor->has_called = event->kind == TRACE_CALL;
}

void actors_take(struct actors *actors, struct title_book *service, const struct trace_event *event,
		 struct work *subject)
{
	struct actor *actor = actor_of(actors, event);

	leave_after_gap(actors, actor, event);
	struct work *work = work_root(actor->work);

	if (work && !work->span)
		work->for_requests |= is_of_pool(event) && event->kind != TRACE_READ;
	switch (event->kind) {
	case TRACE_READ:
		give_segment(work, event);
		turn_to(actors, actor, subject);
		actor->reads = true;
		break;
	case TRACE_WRITE:
		take_reply(actors, actor, event, subject);
		break;
	case TRACE_CALL:
		give_segment(work_of(actors, actor, service, event), event);
		break;
	case TRACE_RETURN:
		give_segment(work, event);
		if (subject && !has_tasks(event))
			turn_to(actors, actor, subject);
		else if (!has_tasks(event))
			begin_work(actors, actor, service, event, NULL)->for_requests = true;
		break;
	case TRACE_PARK:
		give_segment(is_of_pool(event) ? work_of(actors, actor, service, event) : work,
			     event);
		turn_to(actors, actor, NULL);
		break;
	case TRACE_WAKE:
		take_wake(actors, actor, service, event);
		break;
	case TRACE_MARK:
		take_mark(actors, actor, service, event, subject);
		break;
	default:
		break;
	}
	note_stretch(actor, event);
}

static uint64_t patience_ns(const struct actor *actor)
{
	struct work *work = work_root(actor->work);

	if (work && !work->span && work->hint)
		work = work_root(work->hint);
	if (!work)
		return actor->key.process_id ? DONE_NS : QUIET_NS;
	return has_ended(work) ? DONE_NS : QUIET_NS;
}

void actors_sweep(struct actors *actors, uint64_t now_ns)
{
	size_t left = HASH_COUNT(actors->table);
	struct actor *actor, *next;

	HASH_ITER(hh, actors->table, actor, next)
		if (left-- > MOST_ACTORS || actor->seen_ns + patience_ns(actor) < now_ns)
			forget(actors, actor);
}
