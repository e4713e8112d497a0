#include "analyze/constructs.h"

#define OUT_OF_LOCK " Or split the lock by key, so that requests seldom want the same one."

/* clang-format off */
static const struct {
	const char *words, *advice;
} constructs[CONSTRUCTS] = {
	[CONSTRUCT_GIL] = { "for the GIL",
		"One thread at a time runs Python, so more threads will not help. Run a process for "
		"each core (gunicorn --workers, or a ProcessPoolExecutor), or move the holder's work "
		"to a library that lets go of the GIL." },
	[CONSTRUCT_GVL] = { "for the GVL",
		"One thread at a time runs Ruby, so more threads will not help. Run a process for each "
		"core (Puma's workers), turn YJIT on if it is off, or move the holder's work to a "
		"background job." },
	[CONSTRUCT_PYTHON_LOCK] = { "for a threading.Lock",
		"Move slow work, and above all I/O and sleeps, out of the `with` block." OUT_OF_LOCK },
	[CONSTRUCT_RUBY_MUTEX] = { "for a Mutex",
		"Move slow work, and above all I/O and sleeps, out of the `synchronize` block."
		OUT_OF_LOCK },
	[CONSTRUCT_MONITOR] = { "for a monitor",
		"Move slow work, and above all I/O and sleeps, out of the `synchronized` block, or use "
		"a concurrent collection." OUT_OF_LOCK },
	[CONSTRUCT_REENTRANT_LOCK] = { "for a ReentrantLock",
		"Move slow work, and above all I/O and sleeps, out from between lock() and unlock()."
		OUT_OF_LOCK },
	[CONSTRUCT_GO_MUTEX] = { "for a sync.Mutex",
		"Unlock before slow work, and above all before I/O and sleeps: a deferred Unlock holds "
		"on until the function returns." OUT_OF_LOCK },
	[CONSTRUCT_CONDITION] = { "for another thread's work",
		"It waits on a queue, a future or a condition. See in --view wall what the threads "
		"that end the wait are doing, and give them more help or less work." },
	[CONSTRUCT_CHANNEL] = { "on a channel",
		"See what the goroutines at its other end wait for, and run more of them. If the "
		"channel is a semaphore, give it more room." },
	[CONSTRUCT_SELECT] = { "in a select",
		"See which of its cases ends the wait. If it is the timer, shorten that; if a channel, "
		"see what the goroutines at its other end wait for." },
	[CONSTRUCT_WAIT_GROUP] = { "for a sync.WaitGroup",
		"The request takes as long as the slowest goroutine that it started. Give those a "
		"deadline, or less to do." },
	[CONSTRUCT_CONNECTION_POOL] = { "for a connection from its pool",
		"Allow the pool more connections (SetMaxOpenConns, MaxConnsPerHost, maximumPoolSize), "
		"or give each back sooner." },
	[CONSTRUCT_UPSTREAM] = { "for an upstream", NULL },
	[CONSTRUCT_CLIENT] = { "for its client", NULL },
	[CONSTRUCT_SAFEPOINT] = { "for a pause of the runtime's",
		"That is mostly its collector. Allocate less for each request, or give it a larger "
		"heap." },
	[CONSTRUCT_SESSION] = { "for the session's lock",
		"Requests of one session run one at a time. Call session_write_close() before slow "
		"work, or session_start(['read_and_close' => true]) where it only reads." },
};
/* clang-format on */

const char *construct_words(const struct wait *wait)
{
	return wait->construct < CONSTRUCTS ? constructs[wait->construct].words : NULL;
}

const char *construct_advice(const struct wait *wait)
{
	return wait && wait->construct < CONSTRUCTS ? constructs[wait->construct].advice : NULL;
}

enum language target_language(const struct profile *profile)
{
	const struct process *process = vec_find(each, &profile->processes, each->requests.seen);

	process = process ?: profile->processes.len ? profile->processes.items : NULL;
	return process && process->language < LANGUAGES && profile->target.kind != TARGET_SYSTEM
		       ? process->language
		       : LANGUAGE_NONE;
}
