/* Time asleep behind a lock, and CPU time in the functions that take and release one. */
#include <math.h>
#include <string.h>

#include "analyze/constructs.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/alloc.h"
#include "analyze/derive/tally.h"

#define CONTENDED_COST 0.1
#define OVERHEAD_SHARE 0.1
#define NAMED_FUNCTIONS 3

/* clang-format off */
static const char *const lock_functions[] = {
	"*pthread_mutex_*lock*", "*pthread_rwlock_*lock*", "*pthread_spin_*lock", "*lll_lock_wait",
	"*lll_lock_wake", "mtx_*lock", "std::*mutex::*lock*", "std::*::Mutex::*",
	"std::*::RwLock::*", "parking_lot::raw_*", "absl::*Mutex::*ock*", "*sync.(\\**Mutex).*",
	"LWLockAcquire", "LWLockRelease", "s_lock", "spin_lock", "spin_unlock", NULL,
};
static const char *const rwlock_functions[] = {
	"*rwlock*", "*RwLock*", "*RWMutex*", "*shared_mutex*", NULL,
};
/* These use futexes too, but to wait for an event or to announce one. */
static const char *const signal_functions[] = {
	"*pthread_cond_*", "*pthread_*join*", "*pthread_barrier_*", "sem_*", "*_sem_*", "cnd_*",
	"*Condvar*", "*condition_variable*", "*::thread::*park*", "*::Parker::*", "runtime.note*",
	"gomp_*barrier*", NULL,
};
/* clang-format on */

#define RWLOCK_ADVICE                                                                              \
	"For write-heavy use or short sections, try a plain mutex: a read-write lock does more "   \
	"work on every call, and its readers write to it too."

struct lock_marks {
	bool *locks, *signals;
};

static bool waits_for_lock(const struct profile *profile, const struct wait *wait,
			   const bool *signals)
{
	if (wait->idle || wait_reason_of(wait) != WAIT_LOCK || wait_deadlock(profile, wait))
		return false;
	if (wait_ends_at_interpreter_lock(profile, wait))
		return false;
	if (wait->construct)
		return construct_is_lock(wait->construct) || wait->construct == CONSTRUCT_SESSION;

	const struct stack *stack = wait_main_stack(profile, wait);

	return !stack || !stack_has_marked(stack, signals);
}

/* One lock taken in several places, or the shards of a table taken in one. */
static bool same_lock(const struct wait *a, const struct wait *b)
{
	return a == b || (*text_or_empty(a->object) && text_is(b->object, a->object)) ||
	       (*text_or_empty(a->function) && text_is(b->function, a->function) &&
		a->line == b->line);
}

static const char *contention_advice(const struct profile *profile, const struct wait *wait)
{
	AUTO_FREE bool *rwlocks = mark_user_frames(profile, rwlock_functions);
	const struct stack *stack = wait_main_stack(profile, wait);
	const struct holder *holder = wait_main_holder(wait);
	const struct wait *behind = wait_at(profile, wait->behind.wait);

	if (!holder && *text_or_empty(wait->holder_unknown))
		return "It may be a deadlock. Compare the threads' stacks in --view wall: one of "
		       "them took the lock.";
	if (construct_advice(wait))
		return construct_advice(wait);
	if (holder && !holder->in_target)
		return "The holder is outside the target. Find out why it keeps the lock: profile "
		       "it with -p.";
	if (holder && behind && behind->idle && behind->reason == WAIT_NETWORK)
		return "The holder waits for new work. Workers that take turns to accept do that, "
		       "and "
		       "are well. Otherwise it forgot to release the lock.";
	if (wait->behind.waiting > fmax(wait->behind.running, wait->behind.runnable))
		return "The holder waits while it has the lock. Move that wait out of the locked "
		       "section.";
	if (stack && stack_has_marked(stack, rwlocks))
		return RWLOCK_ADVICE " Otherwise hold it for less time, or split it by key.";
	return "Hold the lock for less time: move work out of the locked section, or split the "
	       "lock by key, so that threads seldom want the same one.";
}

static const char *say_hold(struct profile *profile, const struct wait *wait)
{
	const struct holder *holder = wait_main_holder(wait);

	if (!holder && *text_or_empty(wait->holder_unknown))
		return profile_textf(profile, " It is still held, and %s.", wait->holder_unknown);
	if (holder && holder->still_holds)
		return profile_textf(profile, " It has not let go for %s.",
				     words_ms(profile, holder->hold_ms));
	if (holder)
		return profile_textf(
			profile, " That holder causes %s of the waiting, %s at a time.",
			words_share(profile, holder->share), words_ms(profile, holder->hold_ms));
	return wait->hold_ms > 0 ? profile_textf(profile, " A holder keeps it for %s.",
						 words_ms(profile, wait->hold_ms))
				 : "";
}

static const char *say_holders_wait(struct profile *profile, const struct wait *wait)
{
	const struct wait *behind = wait_at(profile, wait->behind.wait);

	if (!behind || !(wait->behind.waiting > fmax(wait->behind.running, wait->behind.runnable)))
		return "";
	return profile_textf(profile, " With the lock in hand, it waits %s.",
			     words_cause(profile, behind));
}

void find_deadlock(struct profile *profile)
{
	vec_for_each(deadlock, &profile->deadlocks) {
		struct finding *finding = finding_add(
			profile, "deadlock", 1, words_deadlock(profile, deadlock),
			deadlock->threads.len > 1 ? "Only a restart ends it. Take these locks in "
						    "one order everywhere, "
						    "or release one before waiting for the next."
						  : "Only a restart ends it. Find the path that "
						    "takes this lock twice, "
						    "or returns without releasing it.");

		finding->gain = "These threads, and all that queue behind them, would run again.";
		finding_at(finding, vec_find(thread, &deadlock->threads, thread->in_target));
	}
}

void find_lock_contention(struct profile *profile)
{
	AUTO_FREE bool *signals = mark_user_frames(profile, signal_functions);
	const struct wait *worst = NULL;
	double cost = 0, count = 0;

	vec_for_each(wait, &profile->waits)
		if (waits_for_lock(profile, wait, signals) &&
		    cost_of_wait(profile, wait) > cost_of_wait(profile, worst))
			worst = wait;
	if (!worst || profile->verdict.kind == VERDICT_IDLE)
		return;

	const struct wait *disk = wait_disk_behind(profile, worst);

	vec_for_each(wait, &profile->waits) {
		if (!waits_for_lock(profile, wait, signals) || !same_lock(worst, wait) ||
		    (disk && !wait_disk_behind(profile, wait)))
			continue;
		cost += cost_of_wait(profile, wait);
		count += fmax((double)wait->count, 0);
	}
	if (cost < CONTENDED_COST)
		return;

	const struct holder *holder = wait_main_holder(worst);
	bool stuck = holder ? holder->still_holds : *text_or_empty(worst->holder_unknown);
	const char *text =
		profile_textf(profile, "%s of the time goes to waiting %s%s.%s%s%s",
			      words_share(profile, fmin(cost, 1)), words_cause(profile, worst),
			      words_waker(profile, worst), say_hold(profile, worst),
			      say_holders_wait(profile, worst),
			      stuck || !(count > 0) ? ""
						    : profile_textf(profile, " Threads wait %s.",
								    say_how_often(profile, count)));

	finding_at(finding_add(profile, "lock_contention", cost, text,
			       contention_advice(profile, worst)),
		   worst);
}

/* The outermost lock function; without one, as in a stripped library, the kernel's futex call. */
static const struct frame *lock_frame(const struct profile *profile,
				      const struct cpu_sample *sample,
				      const struct lock_marks *marks)
{
	const struct stack *stack = &profile->stacks.items[sample->stack];

	if (sample->count <= 0 || stack_has_marked(stack, marks->signals))
		return NULL;
	for (size_t depth = stack->frames.len; depth-- > 0;)
		if (marks->locks[stack->frames.items[depth]])
			return stack_frame(profile, stack, depth);
	return NULL;
}

static bool is_in_lock(const struct profile *profile, const struct cpu_sample *sample,
		       const void *marks)
{
	return lock_frame(profile, sample, marks) != NULL;
}

/* glibc's own names for a function, such as ___pthread_rwlock_unlock, are that function. */
static const char *public_name(const struct frame *frame)
{
	if (module_is_kernel(frame->module))
		return "futex calls";
	return strstr(frame->function, "_pthread_") ? strstr(frame->function, "pthread_")
						    : frame->function;
}

static named_sums rank_functions(const struct profile *profile, const struct lock_marks *marks)
{
	named_sums list = { 0 };

	vec_for_each(sample, &profile->cpu_profile.samples) {
		const struct frame *frame = lock_frame(profile, sample, marks);

		if (frame)
			*vec_push(&list) =
				(struct named_sum){ public_name(frame), (double)sample->count };
	}
	named_sums_rank(&list);
	return list;
}

static const char *say_functions(struct profile *profile, const named_sums *list, double share)
{
	const char *text = "";
	double all = vec_sum(function, list, function->sum);

	for (size_t i = 0; i < list->len && i < NAMED_FUNCTIONS; i++)
		text = profile_textf(profile, "%s%s%s in %s", text, i ? ", " : "",
				     words_share(profile, share * list->items[i].sum / all),
				     words_name(profile, list->items[i].name, ""));
	return profile_textf(profile, "%s of the CPU time is lock overhead, kernel included: %s.",
			     words_share(profile, share), text);
}

void find_lock_overhead(struct profile *profile)
{
	AUTO_FREE bool *locks = mark_user_frames(profile, lock_functions);
	AUTO_FREE bool *signals = mark_user_frames(profile, signal_functions);
	struct lock_marks marks = { locks, signals };

	vec_for_each(frame, &profile->frames)
		if (module_is_kernel(frame->module) &&
		    text_matches(frame->function, (const char *const[]){ "*sys_futex", NULL }))
			locks[frame - profile->frames.items] = true;

	struct cpu_part part = cpu_part_calling(profile, is_in_lock, &marks, locks);

	if (!cpu_part_reaches(&part, OVERHEAD_SHARE))
		return;

	AUTO_VEC named_sums functions = rank_functions(profile, &marks);
	const char *advice =
		functions.len && text_matches(functions.items[0].name, rwlock_functions)
			? RWLOCK_ADVICE " Or take it less often."
			: "Take the lock less often: once for a batch of work, or give each thread "
			  "its own data and merge it later.";

	finding_at(finding_add(profile, "lock_overhead", cost_of_cpu(profile, part.share),
			       say_functions(profile, &functions, part.share), advice),
		   part.hottest);
}
