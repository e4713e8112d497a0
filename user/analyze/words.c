#include "analyze/words.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyze/constructs.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/alloc.h"
#include "util/escape.h"
#include "util/function_name.h"
#include "util/units.h"

#define NAME_COLUMNS 48
#define OBJECT_COLUMNS 80
#define NEARBY_FRAMES 8
#define NAMED_CALLERS 3
#define NAMED_IN_CYCLE 4

const char *words_ms(struct profile *profile, double ms)
{
	if (ms >= 999.5)
		return profile_textf(profile, ms < 99950 ? "%.3g s" : "%.0f s", ms / MS_PER_S);
	if (ms >= 0.9995)
		return profile_textf(profile, "%.3g ms", ms);

	double us = ms * US_PER_S / MS_PER_S;

	if (us < 0.05)
		return "0 µs";
	return profile_textf(profile, us < 9.95 ? "%.1f µs" : "%.0f µs", us);
}

const char *words_s(struct profile *profile, double seconds)
{
	return words_ms(profile, seconds * MS_PER_S);
}

const char *words_share(struct profile *profile, double share)
{
	if (!isfinite(share))
		return "an unknown share";
	return share < 0.01 ? "under 1%" : profile_textf(profile, "%.0f%%", share * 100);
}

const char *words_thread(const struct thread *thread)
{
	return thread->name && *thread->name ? thread->name : "an unnamed thread";
}

bool threads_named_alike(const struct thread *one, const struct thread *other)
{
	return names_are_alike(words_thread(one), words_thread(other));
}

const char *words_site(struct profile *profile, const char *function, const char *file,
		       int64_t line)
{
	AUTO_FREE char *name = function_name_clip(function, NAME_COLUMNS);
	AUTO_FREE char *source = escaped_clip(path_tail(file), NAME_COLUMNS);

	if (line <= 0 || !*source)
		return profile_text(profile, name);
	return profile_textf(profile, "%s (%s:%" PRId64 ")", name, source, line);
}

const char *words_wait(int phase)
{
	static const char *const waits[PHASES] = {
		[WAIT_LOCK] = "for a lock",
		[WAIT_DISK] = "for the disk",
		[WAIT_NETWORK] = "for the network",
		[WAIT_PIPE] = "for a pipe",
		[WAIT_SLEEP] = "in a sleep that the program asked for",
		[WAIT_CHILD] = "for a child process",
		[WAIT_PAGE_FAULT] = "for page faults",
		[WAIT_OTHER] = "of a kind that perfbpf cannot name",
		[PHASE_RUNTIME] = "inside the runtime",
	};

	return waits[phase];
}

const char *words_kind_of_wait(const struct wait *wait)
{
	if (wait_times_out(wait))
		return words_wait(WAIT_SLEEP);
	if (construct_words(wait))
		return construct_words(wait);
	return wait->on_condition ? "on a condition variable" : words_wait(wait_reason_of(wait));
}

const char *words_name(struct profile *profile, const char *name, const char *otherwise)
{
	AUTO_FREE char *shown = escaped_clip(name, NAME_COLUMNS);

	return *shown ? profile_text(profile, shown) : otherwise;
}

/* The end of a path says more than its start. */
static const char *say_object(struct profile *profile, const char *object)
{
	bool fits = escaped_width(object) <= OBJECT_COLUMNS;
	AUTO_FREE char *shown = escaped_clip(fits ? object : path_tail(object), OBJECT_COLUMNS);

	return profile_textf(profile, "%s%s", !fits && strchr(object, '/') ? ".../" : "", shown);
}

static const char *say_in(struct profile *profile, const char *function, const char *file,
			  int64_t line)
{
	if (!*text_or_empty(function))
		return "";
	return profile_textf(profile, " in %s", words_site(profile, function, file, line));
}

const char *words_call(struct profile *profile, const struct wait *wait)
{
	/* How a runtime makes its locks and sleeps is no news. */
	const char *syscall = wait->construct ? "" : words_name(profile, wait->syscall, "");
	const char *object = construct_is_lock(wait->construct)
				     ? ""
				     : say_object(profile, text_or_empty(wait->object));

	return profile_textf(profile, "%s%s%s", syscall, *syscall && *object ? " on " : "", object);
}

static bool names_a_lock(const char *function)
{
	return strstr(function, "Lock") || strstr(function, "_lock") ||
	       strstr(function, "lock_") == function;
}

/* A lock without a name is best known by the outermost function nearby that is named for one. */
static const char *say_lock_function(struct profile *profile, const struct wait *wait)
{
	const struct stack *stack = wait_main_stack(profile, wait);
	const char *function = text_or_empty(wait->function), *outermost = function;
	const struct frame *frame;
	int own = 0;

	for (size_t depth = 0;
	     stack && own < NEARBY_FRAMES && (frame = stack_frame(profile, stack, depth));
	     depth++) {
		if (!frame_is_own(frame))
			continue;
		own++;
		if (names_a_lock(text_or_empty(frame->function)))
			outermost = frame->function;
	}
	if (strcmp(outermost, function) == 0)
		return "";
	return profile_textf(profile, " (%s)", words_name(profile, outermost, ""));
}

const char *words_cause(struct profile *profile, const struct wait *wait)
{
	enum wait_reason reason = wait_reason_of(wait);
	const char *where = say_in(profile, wait->function, wait->file, wait->line);
	const char *object = say_object(profile, text_or_empty(wait->object));
	const char *call = words_call(profile, wait), *what = words_wait(reason);

	if (text_is(wait->object, STOP_OBJECT))
		return "while stopped by a signal, a debugger or a freezer";
	if (wait->idle && reason != WAIT_PIPE && reason != WAIT_SLEEP)
		return profile_textf(profile, "for %s%s",
				     reason == WAIT_NETWORK ? "its client" : "work", where);
	if (construct_words(wait) && !wait_times_out(wait))
		return profile_textf(profile, "%s%s%s%s", construct_words(wait), *call ? ": " : "",
				     call, where);
	if (wait->on_condition)
		return profile_textf(
			profile, "%s%s",
			wait_times_out(wait) ? "for a timer" : words_kind_of_wait(wait), where);
	if (reason == WAIT_LOCK && *object)
		return profile_textf(profile, "for the lock %s%s", object, where);
	if (reason == WAIT_LOCK)
		return profile_textf(profile, "for a lock%s%s", say_lock_function(profile, wait),
				     where);
	if (reason == WAIT_SLEEP)
		what = "for a timer";
	else if (reason == WAIT_OTHER)
		what = "in the kernel";
	return profile_textf(profile, "%s%s%s%s", what, *call ? ": " : "", call, where);
}

static const char *say_party(struct profile *profile, const char *name, int64_t pid, bool with_pid)
{
	name = words_name(profile, name, "another thread");
	return with_pid ? profile_textf(profile, "%s (pid %" PRId64 ")", name, pid) : name;
}

static bool locks_a_file(const char *object)
{
	return strchr(text_or_empty(object), '/');
}

static const char *say_holder(struct profile *profile, const struct wait *wait,
			      const struct holder *holder)
{
	const char *where = say_in(profile, holder->function, holder->file, holder->line);

	return profile_textf(profile, ", held by %s%s%s",
			     say_party(profile, holder->name, holder->pid,
				       !holder->in_target || locks_a_file(wait->object)),
			     holder->still_holds && *where ? ", now" : "", where);
}

const char *words_waker(struct profile *profile, const struct wait *wait)
{
	const struct holder *holder = wait_main_holder(wait);
	const struct waker *waker = wait_main_waker(wait);
	enum wait_reason reason = wait_reason_of(wait);

	if (wait_times_out(wait) || wait->construct == CONSTRUCT_SAFEPOINT)
		return "";
	if (holder && !wait->on_condition)
		return say_holder(profile, wait, holder);
	if (*text_or_empty(wait->holder_unknown))
		return ", whose holder is unknown";
	/* Outside the target, these are ended by kernel threads, which only pass the news on. */
	if (!waker || (!waker->in_target &&
		       (reason == WAIT_DISK || reason == WAIT_PAGE_FAULT || reason == WAIT_SLEEP)))
		return "";
	return profile_textf(profile, ", %s by %s%s",
			     reason == WAIT_LOCK && !wait->idle && !wait->on_condition ? "held"
										       : "woken",
			     words_name(profile, waker->name, "another thread"),
			     say_in(profile, waker->function, waker->file, waker->line));
}

static const char *say_doing(struct profile *profile, int phase, int64_t index, const char *where)
{
	const struct wait *wait = wait_at(profile, index);

	if (wait) {
		struct wait held_up = *wait;

		held_up.idle = false; /* it may have had a request from before the window */
		return profile_textf(profile, "waiting %s", words_cause(profile, &held_up));
	}
	if (phase == PHASE_RUNNING)
		return profile_textf(profile, "computing%s", where);
	if (phase == PHASE_RUNNABLE || phase == PHASE_THROTTLED)
		return phase == PHASE_RUNNABLE ? "waiting for a CPU" : "waiting for CPU quota";
	return profile_textf(profile, "in a wait %s",
			     words_wait(phase >= 0 && phase <= PHASE_RUNTIME ? phase : WAIT_OTHER));
}

/* Without a line to go by, a function that many share says little without its callers. */
static const char *say_callers(struct profile *profile, const struct wait *wait)
{
	const struct stack *stack = wait && wait->line <= 0 ? wait_main_stack(profile, wait) : NULL;
	const struct frame *frame;
	const char *text = "";
	int named = -1;

	for (size_t depth = 0;
	     stack && named < NAMED_CALLERS && (frame = stack_frame(profile, stack, depth));
	     depth++) {
		if (named < 0 && text_is(frame->function, wait->function))
			named = 0;
		else if (named >= 0 && frame_is_own(frame) && !frame->in_runtime &&
			 frame_is_named(frame))
			text = profile_textf(profile, "%s%s%s", text, named++ ? " < " : ", under ",
					     words_site(profile, frame->function, NULL, 0));
	}
	return text;
}

const char *words_thread_place(struct profile *profile, const struct thread_place *place)
{
	const char *where = say_in(profile, place->function, place->file, place->line);
	const struct wait *wait = wait_at(profile, place->wait);
	const char *callers = say_callers(profile, wait);

	/* A poll, or a read of its own client: what it waits for is not known. */
	if ((place->phase == WAIT_OTHER || (place->for_work && place->phase != WAIT_LOCK)) &&
	    *text_or_empty(place->syscall) && !*text_or_empty(place->object))
		return profile_textf(profile, "waiting in %s%s%s%s",
				     words_name(profile, place->syscall, ""), *where ? "," : "",
				     where, callers);
	return profile_textf(profile, "%s%s", say_doing(profile, place->phase, place->wait, where),
			     wait && wait->holders.len ? words_waker(profile, wait) : callers);
}

const char *words_stall(struct profile *profile, const struct stall *stall)
{
	if (stall->by_perfbpf)
		return "held up by perfbpf's own probes";
	return say_doing(profile, stall->phase, stall->wait,
			 say_in(profile, stall->function, stall->file, stall->line));
}

static const char *say_deadlocked(struct profile *profile, const struct deadlocked_thread *thread)
{
	return profile_textf(profile, "%s (%s %" PRId64 ")",
			     words_name(profile, thread->name, "a thread"),
			     thread->tid == thread->pid ? "pid" : "tid", thread->tid);
}

const char *words_deadlock(struct profile *profile, const struct deadlock *deadlock)
{
	const struct deadlocked_thread *threads = deadlock->threads.items;
	size_t count = deadlock->threads.len;
	const char *text = "";

	for (size_t i = 0; i < count && i < NAMED_IN_CYCLE; i++) {
		const struct deadlocked_thread *thread = &threads[i];
		const char *lock = say_object(profile, text_or_empty(thread->lock));

		text = profile_textf(profile, "%s%s%s waits%s for %s%s", text,
				     say_deadlocked(profile, thread), i ? ", which" : "",
				     say_in(profile, thread->function, thread->file, thread->line),
				     lock, *lock ? ", held by " : "the exit of ");
	}
	if (count > NAMED_IN_CYCLE)
		return profile_textf(profile, "%sthe next of %zu threads in all.", text, count);
	return profile_textf(profile, "%s%s.", text,
			     count > 1 ? say_deadlocked(profile, threads) : "itself");
}
