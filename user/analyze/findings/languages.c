#include "analyze/findings/languages.h"

#include <string.h>

#include "analyze/constructs.h"
#include "profile/stacks.h"

/* clang-format off */
static const struct {
	const char *id;
	enum language language;
	const char *advice;
} advice[] = {
	{ "event_loop_blocked", LANGUAGE_PYTHON,
	  "No other request moves meanwhile. Await an async form of the call, or hand it to "
	  "asyncio.to_thread(); give long computing to a ProcessPoolExecutor." },
	{ "event_loop_blocked", LANGUAGE_JAVASCRIPT,
	  "No other request moves meanwhile. Use the async form of a ...Sync call; give long "
	  "computing to worker_threads, or split it with setImmediate()." },
	{ "saturated_thread", LANGUAGE_PYTHON,
	  "Run a process for each core (--workers), since threads share the GIL. Or make its "
	  "hottest code cheaper." },
	{ "saturated_thread", LANGUAGE_JAVASCRIPT,
	  "One thread runs all its JavaScript. Run a process for each core (node:cluster, or more "
	  "instances), or make its hottest code cheaper." },
	{ "saturated_thread", LANGUAGE_PHP,
	  "Raise pm.max_children to at least the number of cores, or make its hottest code cheaper." },
	{ "saturated_thread", LANGUAGE_RUBY,
	  "Run a process for each core (Puma's workers), since threads share the GVL. Or make its "
	  "hottest code cheaper." },
	{ "gc_pauses", LANGUAGE_PYTHON,
	  "Make fewer objects that refer to others, call gc.freeze() after the start, or raise "
	  "gc.set_threshold()." },
	{ "gc_pauses", LANGUAGE_JAVA,
	  "Allocate less for each request, give it a larger heap (-Xmx), or a collector that pauses "
	  "less (-XX:+UseZGC). -Xlog:safepoint tells the collector's pauses from others." },
	{ "allocation_churn", LANGUAGE_PYTHON,
	  "Make fewer large strings, bytes and lists: join once, slice with memoryview, and stream "
	  "with generators. If a native library makes the blocks, call it less." },
	{ "allocation_churn", LANGUAGE_JAVASCRIPT,
	  "Make fewer Buffers and typed arrays: reuse one, or take subarray() of it." },
	{ "allocation_churn", LANGUAGE_RUBY,
	  "Make fewer strings and arrays: append with <<, and use the methods that end in !." },
	{ "tiny_io", LANGUAGE_PYTHON,
	  "Move more in each call: use a buffered file and flush it seldom, join the pieces before "
	  "a send, and pipeline or batch queries." },
	{ "tiny_io", LANGUAGE_JAVA,
	  "Move more in each call: wrap the stream in a BufferedOutputStream or "
	  "BufferedInputStream, and batch queries." },
	{ "tiny_io", LANGUAGE_GO,
	  "Move more in each call: wrap it in a bufio.Writer or bufio.Reader, and batch queries." },
	{ "tiny_io", LANGUAGE_JAVASCRIPT,
	  "Move more in each call: join the pieces before a write, or cork() the stream, and batch "
	  "queries." },
};

static const char *const pool_settings[LANGUAGES][POOL_UPSTREAM + 1] = {
	[LANGUAGE_PYTHON] = { [POOL_THREADS] = "gunicorn's --threads, or an executor's max_workers",
			      [POOL_PROCESSES] = "--workers" },
	[LANGUAGE_JAVA] = { [POOL_THREADS] = "the server's maxThreads, or the executor's size",
			    [POOL_CONNECTIONS] = "maxConnections",
			    [POOL_UPSTREAM] = "maximumPoolSize, or the client's own" },
	[LANGUAGE_GO] = { [POOL_UPSTREAM] = "SetMaxOpenConns or MaxConnsPerHost" },
	[LANGUAGE_JAVASCRIPT] = { [POOL_UPSTREAM] = "the agent's maxSockets, or the pool's max" },
	[LANGUAGE_PHP] = { [POOL_PROCESSES] = "pm.max_children",
			   [POOL_CONNECTIONS] = "pm.max_children" },
	[LANGUAGE_RUBY] = { [POOL_THREADS] = "Puma's threads", [POOL_PROCESSES] = "workers" },
};
/* clang-format on */

void advise_in_language(struct profile *profile)
{
	enum language language = target_language(profile);

	vec_for_each(finding, &profile->findings) {
		const __typeof__(*advice) *row = array_find(
			each, advice, each->language == language && text_is(finding->id, each->id));

		/* A pause has a line only if the program asks for it, and then its own advice. */
		if (text_is(finding->id, "gc_pauses") && finding->line > 0)
			continue;
		finding->advice = row ? row->advice : finding->advice;
	}
}

const char *say_pool_settings(struct profile *profile)
{
	const char *settings = profile->pool.kind <= POOL_UPSTREAM
				       ? pool_settings[target_language(profile)][profile->pool.kind]
				       : NULL;

	/* PHP's other servers have no such setting. */
	if (target_language(profile) == LANGUAGE_PHP &&
	    !vec_find(process, &profile->processes, strstr(text_or_empty(process->name), "fpm")))
		return "";
	return settings ? profile_textf(profile, " (%s)", settings) : "";
}
