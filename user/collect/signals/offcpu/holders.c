#include "collect/signals/offcpu/holders.h"

#include <math.h>

#include "collect/signals/offcpu/objects.h"
#include "collect/signals/offcpu/wakers.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/units.h"

#define MAX_HOLDERS 8

/* Some waiting that one hold caused. */
struct blame {
	const struct wait *wait; /* the one that it ended, or that it still holds up */
	const void *lock;	 /* see lock_of() */
	struct holder holder;	 /* without a pid if it is not known */
	double seconds;
	/* What the holder did meanwhile, as shares. */
	double running, runnable, waiting;
	const struct wait *waited_in;
	bool timed_out; /* nobody released anything */
};

typedef VEC(struct blame) blame_list;

struct sources {
	const struct wait_samples *samples;
	const struct wait_indexes *indexes;
	struct stack_names *names;
	struct profile *profile;
};

static struct wait *wait_of(const struct wait_indexes *indexes, const struct profile *profile,
			    uint32_t cause)
{
	return (struct wait *)wait_at(profile, cause < CAUSES ? indexes->of_cause[cause] : NO_WAIT);
}

static bool names_its_lock(const struct wait *wait)
{
	return wait->reason == WAIT_LOCK && *wait->object &&
	       !text_is(wait->object, VARIOUS_OBJECTS);
}

/* The rows of one lock share their holders: a release wakes one waiter, and held up them all. */
static const void *lock_of(const struct wait *wait)
{
	return names_its_lock(wait) ? (const void *)wait->object : wait;
}

static bool unlocks_in_ruby(const struct frame *frame)
{
	return text_is(frame->function, "synchronize") || text_is(frame->function, "unlock");
}

/*
 * Since 3.3, Ruby wakes the next thread only when it hands on the GVL, which can be far from the
 * lock. The holder is then known only by where it waited meanwhile.
 */
static void place_ruby_holder(const struct sources *from, const struct wait_sample *sample,
			      struct blame *blame)
{
	struct stack stack = stack_names_read(from->names, sample->node);
	const struct wait none = { 0 };
	const struct wait *place =
		blame->waited_in && blame->waiting >= 0.5 ? blame->waited_in : &none;

	if (!vec_find(index, &stack.frames,
		      unlocks_in_ruby(&from->profile->frames.items[*index]))) {
		blame->holder.function = place->function;
		blame->holder.file = place->file;
		blame->holder.line = place->line;
	}
	vec_free(&stack.frames);
}

static void add_release(const struct sources *from, const struct wait *wait,
			const struct wait_sample *sample, double seconds, blame_list *blames)
{
	const struct snapshot_subject *subject = &sample->subject;
	const struct waker_time *time = &subject->waker_time;
	const struct wait *waited_in = wait_of(from->indexes, from->profile, time->cause);
	bool same_queue = waited_in && lock_of(waited_in) == lock_of(wait);
	double seen_ns = (double)(time->running_ns + time->runnable_ns + time->waiting_ns -
				  (same_queue ? time->cause_ns : 0));
	double hold_ns = (double)subject->hold_ns;
	struct blame blame = { wait, lock_of(wait), .seconds = seconds };

	if (!releaser_of(sample, from->names, from->profile, &blame.holder)) {
		if (!subject->queued)
			*vec_push(blames) = (struct blame){ wait, lock_of(wait), .seconds = seconds,
							    .timed_out = true };
		return;
	}
	/* Without the lock's queue, a waker answers for the part in which it was not in line too.
	 */
	if (!subject->queued && subject->in_target) {
		blame.seconds *= fmin(seen_ns / hold_ns, 1);
		hold_ns = seen_ns;
	}
	blame.holder.hold_ms = hold_ns / NS_PER_MS;
	if (seen_ns > 0) {
		blame.running = (double)time->running_ns / seen_ns;
		blame.runnable = (double)time->runnable_ns / seen_ns;
		blame.waiting = (double)time->cause_ns / seen_ns;
		blame.waited_in = same_queue ? NULL : waited_in;
	}
	if (wait->construct == CONSTRUCT_RUBY_MUTEX)
		place_ruby_holder(from, sample, &blame);
	*vec_push(blames) = blame;
}

static void add_releases(const struct sources *from, blame_list *blames)
{
	vec_for_each(sample, &from->samples->rows) {
		const struct wait *wait =
			wait_of(from->indexes, from->profile, sample->subject.cause);

		if (sample->subject.blame_ns && wait && wait->reason == WAIT_LOCK &&
		    (!wait->idle || sample->subject.queued))
			add_release(from, wait, sample, (double)sample->subject.blame_ns / NS_PER_S,
				    blames);
	}
}

static void add_open_hold(const struct sources *from, struct wait *wait,
			  const struct open_hold *hold, blame_list *blames)
{
	const struct party *party = &hold->holder;
	bool seen = party->in_target && party->tid, waits = party->moment.waited_ns;
	const struct wait *at =
		waits ? wait_of(from->indexes, from->profile, party->moment.cause) : NULL;
	struct blame *blame = vec_push(blames);

	*blame = (struct blame){ wait,
				 lock_of(wait),
				 .seconds = hold->seconds,
				 .running = seen && !waits,
				 .waiting = at != NULL,
				 .waited_in = at };
	if (hold->why_unknown) {
		wait->holder_unknown = profile_text(from->profile, hold->why_unknown);
		return;
	}
	blame->holder = (struct holder){
		.pid = party->pid,
		.tid = party->tid,
		.name = profile_text(from->profile, party->name),
		.function = at ? at->function : NULL,
		.file = at ? at->file : NULL,
		.line = at ? at->line : 0,
		.in_target = party->in_target,
		.still_holds = true,
		.hold_ms = (double)hold->waiter.moment.held_up_ns / NS_PER_MS,
	};
}

static void add_open_holds(const struct sources *from, const struct held_locks *locks,
			   blame_list *blames)
{
	size_t releases = blames->len;

	vec_for_each(hold, &locks->holds) {
		struct wait *wait =
			wait_of(from->indexes, from->profile, hold->waiter.moment.cause);

		/* A hold that has ended since was charged at its release, if it had one. */
		if (wait && wait->reason == WAIT_LOCK && hold->seconds > 0 &&
		    !(locks->holds_ended &&
		      find_among(each, blames->items, releases, each->lock == lock_of(wait))))
			add_open_hold(from, wait, hold, blames);
	}
}

/* The one thread that was seen in this wait, or 0. */
static int64_t lone_waiter(const struct wait *wait)
{
	int64_t tid = wait->stacks.len ? wait->stacks.items[0].tid : 0;

	return vec_find(stack, &wait->stacks, stack->tid != tid) ? 0 : tid;
}

static bool same_place(const struct holder *a, const struct holder *b)
{
	return names_are_alike(a->name, b->name) && a->function == b->function &&
	       a->line == b->line && a->in_target == b->in_target &&
	       a->still_holds == b->still_holds;
}

/* `share` is still in seconds. */
static void add_holder(struct wait *wait, const struct holder *holder, bool by_thread)
{
	by_thread |= holder->still_holds;

	struct holder *row = vec_find(
		known, &wait->holders,
		same_place(known, holder) &&
			(!by_thread || (known->pid == holder->pid && known->tid == holder->tid)));

	if (!row) {
		*vec_push(&wait->holders) = *holder;
		return;
	}
	row->share += holder->share;
	row->hold_ms += (holder->hold_ms - row->hold_ms) * holder->share / row->share;
}

COMPARISON(by_share, struct holder, DESCENDING(a->share, b->share) ?: ASCENDING(a->pid, b->pid))

static void rank_holders(struct wait *wait, double seconds)
{
	__auto_type threads = wait->holders;

	wait->holders = (__typeof__(threads)){ 0 };
	vec_sort(&threads, by_share);
	vec_for_each(holder, &threads)
		add_holder(wait, holder, false);
	vec_free(&threads);
	vec_sort(&wait->holders, by_share);
	if (wait->holders.len > MAX_HOLDERS)
		wait->holders.len = MAX_HOLDERS;
	vec_for_each(holder, &wait->holders)
		holder->share = fmin(holder->share / seconds, 1);
}

static void blame_holders(struct profile *profile, struct wait *wait, const blame_list *blames)
{
	AUTO_FREE double *by_wait = xcalloc(profile->waits.len, sizeof(*by_wait));
	const void *lock = lock_of(wait);
	int64_t waiter = lone_waiter(wait);
	double seconds = 0, running_s = 0, runnable_s = 0, timed_out_s = 0;

	vec_for_each(blame, blames) {
		struct holder holder = blame->holder;

		/* What a thread did to the lock's other waiters, it did not do to itself. */
		if (blame->lock != lock || !(blame->seconds > 0) ||
		    (waiter && holder.tid == waiter && blame->wait != wait))
			continue;
		seconds += holder.share = blame->seconds;
		timed_out_s += blame->timed_out ? blame->seconds : 0;
		running_s += blame->seconds * blame->running;
		runnable_s += blame->seconds * blame->runnable;
		if (blame->waited_in && blame->waited_in != wait)
			by_wait[blame->waited_in - profile->waits.items] +=
				blame->seconds * blame->waiting;
		if (holder.pid)
			add_holder(wait, &holder, true);
	}
	if (!(seconds > 2 * timed_out_s)) {
		vec_free(&wait->holders);
		return;
	}
	rank_holders(wait, seconds);
	wait->behind = (__typeof__(wait->behind)){ running_s / seconds, runnable_s / seconds,
						   .wait = NO_WAIT };
	for (size_t i = 0; i < profile->waits.len; i++) {
		if (by_wait[i] / seconds > wait->behind.waiting) {
			wait->behind.waiting = by_wait[i] / seconds;
			wait->behind.wait = (int64_t)i;
		}
	}
}

void holders_report(const struct wait_samples *samples, const struct held_locks *locks,
		    const struct wait_indexes *indexes, struct stack_names *names,
		    struct profile *profile)
{
	const struct sources from = { samples, indexes, names, profile };
	AUTO_VEC blame_list blames = { 0 };

	add_releases(&from, &blames);
	add_open_holds(&from, locks, &blames);
	vec_for_each(wait, &profile->waits)
		if (wait->reason == WAIT_LOCK && !wait_is_runtimes_own(wait))
			blame_holders(profile, wait, &blames);
}

COMPARISON(longest_first, struct deadlock, DESCENDING(a->seconds, b->seconds))

void deadlocks_report(const struct held_locks *locks, const struct wait_indexes *indexes,
		      struct profile *profile)
{
	vec_for_each(cycle, &locks->cycles) {
		struct deadlock *deadlock = vec_push(&profile->deadlocks);

		deadlock->seconds = cycle->seconds;
		vec_for_each(link, &cycle->links) {
			const struct party *party = &link->party;
			const struct wait *at = wait_of(indexes, profile, party->moment.cause);

			*vec_push(&deadlock->threads) = (struct deadlocked_thread){
				.pid = party->pid,
				.tid = party->tid,
				.name = profile_text(profile, party->name),
				.lock = at && names_its_lock(at)
						? at->object
						: profile_text(profile, link->lock),
				.function = at ? at->function : NULL,
				.file = at ? at->file : NULL,
				.line = at ? at->line : 0,
				.in_target = party->in_target,
			};
		}
	}
	vec_sort(&profile->deadlocks, longest_first);
}
