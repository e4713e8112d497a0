#include "analyze/verdict/hang.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/words.h"
#include "profile/backlog.h"
#include "profile/waits.h"
#include "util/units.h"

#define MOST_THREADS 64

/* How surely a thread is one of those that should be answering. Each outweighs all below it. */
enum suspicion {
	IS_MAIN = 1,
	IS_HELD_UP = 2,
	SERVES = 4,
	MATCHES_COUNT = 8, /* as many threads are in its place as requests are held */
	HAS_REQUEST = 16,
	IN_STUCK_PROCESS = 32,
};

static bool same_place(const struct thread_place *a, const struct thread_place *b)
{
	return a->phase == b->phase && a->line == b->line && text_is(a->function, b->function);
}

static double count_alike(const struct thread_place *places, size_t len,
			  const struct thread_place *place)
{
	double count = 0;

	for (size_t i = 0; i < len; i++)
		count += same_place(&places[i], place);
	return count;
}

static bool is_stuck(const struct backlog *backlog)
{
	return backlog->seen &&
	       (backlog->unread.count > 0 || backlog->held.count > 0 || backlog->stopped_s > 0);
}

static int suspicion_of(const struct profile *profile, const struct thread_place *place)
{
	const struct process *process =
		vec_find(each, &profile->processes, each->pid == place->pid);
	double held = (double)profile->backlog.held.count;
	bool is_alone = process && process->threads.len == 1;
	int suspicion = 0;

	if (process && is_stuck(&process->backlog))
		suspicion |= IN_STUCK_PROCESS;
	if (place->has_request || (is_alone && suspicion))
		suspicion |= HAS_REQUEST;
	if (held > 1 && count_alike(profile->places.items, profile->places.len, place) == held)
		suspicion |= MATCHES_COUNT;
	if (place->serves)
		suspicion |= SERVES;
	if (!place->for_work && (place->phase != WAIT_SLEEP || place->tid == place->pid))
		suspicion |= IS_HELD_UP;
	return suspicion | (place->tid == place->pid ? IS_MAIN : 0);
}

/* In a process without the requests, such as a CGI script, but as many and held up themselves. */
static bool works_for_them(const struct thread_place *place, int suspicion)
{
	return !(suspicion & IN_STUCK_PROCESS) && suspicion & MATCHES_COUNT && !place->for_work &&
	       place->phase != WAIT_SLEEP;
}

struct suspects {
	VEC(struct thread_place) threads;
	size_t likeliest; /* the first so many */
	bool are_known;	  /* and not only likely */
};

static struct suspects suspects_of(const struct profile *profile)
{
	AUTO_FREE int *suspicions = xcalloc(profile->places.len + 1, sizeof(*suspicions));
	struct suspects suspects = { 0 };
	int most = 0;

	for (size_t i = 0; i < profile->places.len; i++) {
		suspicions[i] = suspicion_of(profile, &profile->places.items[i]);
		most = suspicions[i] > most ? suspicions[i] : most;
	}

	bool by_hooks = most & HAS_REQUEST && most & SERVES;
	/* Once threads are known to have requests, nothing lesser tells them apart. */
	int least = by_hooks ? most & -HAS_REQUEST : most;

	for (size_t i = 0; i < profile->places.len && suspects.threads.len < MOST_THREADS; i++)
		if (suspicions[i] >= least ||
		    works_for_them(&profile->places.items[i], suspicions[i]))
			*vec_push(&suspects.threads) = profile->places.items[i];
	suspects.likeliest = suspects.threads.len;
	suspects.are_known = most & SERVES || profile->places.len == suspects.likeliest ||
			     (most & HAS_REQUEST && most & (MATCHES_COUNT | IS_MAIN));
	for (size_t i = 0; i < profile->places.len && suspects.threads.len < MOST_THREADS; i++)
		if (suspicions[i] < least && suspicions[i] & SERVES &&
		    !works_for_them(&profile->places.items[i], suspicions[i]))
			*vec_push(&suspects.threads) = profile->places.items[i];
	return suspects;
}

/* A wait that only looks like one for work says less than any other. */
static double weight_of(const struct suspects *suspects, const struct thread_place *place)
{
	return count_alike(suspects->threads.items, suspects->likeliest, place) -
	       place->for_work / 2.0;
}

/* The place that most of the likeliest are in, leaving out that of `other`. */
static const struct thread_place *commonest(const struct suspects *suspects,
					    const struct thread_place *other)
{
	const struct thread_place *places = suspects->threads.items, *best = NULL;

	for (size_t i = 0; i < suspects->likeliest; i++)
		if (!(other && same_place(&places[i], other)) &&
		    (!best || weight_of(suspects, &places[i]) > weight_of(suspects, best)))
			best = &places[i];
	return best;
}

static void add_open_stall(struct profile *profile, const struct thread_place *place,
			   double seconds)
{
	struct stall stall = {
		.at_s = profile->window.seconds - seconds,
		.ms = seconds * MS_PER_S,
		.requests = backlog_open(&profile->backlog).count,
		.phase = place->phase,
		.wait = place->wait,
		.function = place->function,
		.file = place->file,
		.line = place->line,
		.pid = place->pid,
		.tid = place->tid,
		.open = true,
	};
	size_t at = profile->stalls.len;

	if (vec_find(each, &profile->stalls, each->open))
		return;
	vec_push(&profile->stalls);
	for (; at && profile->stalls.items[at - 1].ms < stall.ms; at--)
		profile->stalls.items[at] = profile->stalls.items[at - 1];
	profile->stalls.items[at] = stall;
}

void derive_hang(struct profile *profile, const struct diagnosis *diagnosis)
{
	AUTO_VEC struct suspects suspects = suspects_of(profile);
	const struct thread_place *first = commonest(&suspects, NULL);
	double pause_s = open_pause_s(&profile->backlog);
	struct hang *hang = &profile->hang;

	if (first && pause_s * MS_PER_S >= LEAST_STALL_MS &&
	    (profile->requests.seen || diagnosis->evidence))
		add_open_stall(profile, first, pause_s);
	vec_free(&hang->threads);
	*hang = (struct hang){ 0 };
	if (diagnosis->health != HEALTH_HUNG)
		return;
	hang->seen = true;
	hang->since_s = profile->window.seconds - diagnosis->seconds;
	hang->waiting = backlog_open(&profile->backlog).count;
	hang->evidence = diagnosis->evidence;
	hang->stopped = diagnosis->evidence == HANG_STOPPED;
	if (first)
		*vec_push(&hang->threads) = *first;
	vec_for_each(thread, &suspects.threads)
		if (thread != first)
			*vec_push(&hang->threads) = *thread;
}

static const char *say_place(struct profile *profile, const struct suspects *suspects,
			     const struct thread_place *place)
{
	double count = count_alike(suspects->threads.items, suspects->likeliest, place);
	const char *who =
		count > 1 ? profile_textf(profile, "%.0f threads are", count)
			  : profile_textf(profile, "%s (%" PRId64 ") is",
					  words_name(profile, place->name, "A thread"), place->tid);

	return profile_textf(profile, " %s %s.", who, words_thread_place(profile, place));
}

static const char *say_places(struct profile *profile, const struct suspects *suspects)
{
	const struct thread_place *first = commonest(suspects, NULL);
	const struct thread_place *second = first ? commonest(suspects, first) : NULL;

	if (profile->deadlocks.len)
		return profile_textf(profile, " A deadlock: %s",
				     words_deadlock(profile, profile->deadlocks.items));
	/* An exhausted pool explains more than a guess does. */
	if (!first || (profile->pool.seen && !suspects->are_known))
		return "";
	return profile_textf(profile, "%s%s%s",
			     suspects->are_known
				     ? ""
				     : " Its threads have not been seen to serve; the likeliest:",
			     say_place(profile, suspects, first),
			     second ? say_place(profile, suspects, second) : "");
}

static const char *say_goroutines(struct profile *profile)
{
	const struct wait *wait = wait_of_stuck_goroutines(profile);

	if (!wait)
		return "";
	return profile_textf(profile, " %" PRId64 " goroutine%s waiting %s.", wait->count,
			     wait->count == 1 ? " is" : "s are", words_cause(profile, wait));
}

static const char *say_since(struct profile *profile, double seconds)
{
	double at_s = profile->window.seconds - seconds;

	return profile_textf(
		profile, "%s (since %s)", words_s(profile, seconds),
		at_s > 0 ? profile_textf(profile, "%s into the window", words_s(profile, at_s))
			 : "before the window");
}

static const char *say_waiting(struct profile *profile, int64_t count)
{
	if (!count)
		return "no request waits";
	return profile_textf(profile, "%" PRId64 " request%s", count,
			     count == 1 ? " waits" : "s wait");
}

static const char *say_evidence(struct profile *profile, const struct diagnosis *diagnosis)
{
	const struct backlog *backlog = &profile->backlog;

	switch (diagnosis->evidence) {
	case HANG_UNREAD:
		return profile_textf(profile, ", %" PRId64 " of them %s",
				     backlog_unread(backlog).count,
				     backlog->unread.count > 0 ? "unread" : "not even accepted");
	case HANG_HELD:
		return ", read but not answered";
	case HANG_UPSTREAM:
		return profile_textf(profile, " for %s, which does not answer",
				     words_name(profile, backlog->upstream_peer, "an upstream"));
	case HANG_SILENT:
		return ", read and then parked";
	default:
		return "";
	}
}

static const char *say_hang(struct profile *profile, const struct diagnosis *diagnosis)
{
	const char *waiting = say_waiting(profile, backlog_open(&profile->backlog).count);
	const char *since = say_since(profile, diagnosis->seconds);

	if (diagnosis->evidence == HANG_DEADLOCK)
		return profile_textf(profile, "No progress for %s.", since);
	if (diagnosis->evidence == HANG_STOPPED)
		return profile_textf(
			profile,
			"It has been stopped, by a signal, a debugger or a freezer, for %s: %s.",
			since, waiting);
	return profile_textf(profile, "%s for %s: %s%s.",
			     profile->backlog.quiet_s < diagnosis->seconds / 2
				     ? "Requests have been stuck"
				     : "No reply",
			     since, waiting, say_evidence(profile, diagnosis));
}

static const char *say_doubt(struct profile *profile, const struct diagnosis *diagnosis)
{
	const struct backlog *backlog = &profile->backlog;
	static const char *const doubts[] = {
		[DOUBT_NONE] = "",
		[DOUBT_BRIEF] = " That is too short to tell a hang from a stall: profile it again.",
		[DOUBT_LONE] = " That may be one long request, or a loop: send another to tell.",
		[DOUBT_PARKED] = " Long polls look the same: send one ordinary request during a "
				 "profile to tell.",
		[DOUBT_RELAYED] = " Long polls and blocking commands look the same: send one "
				  "ordinary request to that upstream to tell.",
		[DOUBT_GATHERING] = " Most new requests get no reply, though some do. Unless they "
				    "are long polls, it is overloaded, or hung in part: time one "
				    "ordinary request to tell.",
		[DOUBT_IN_PART] = " Others are served, so these may be meant to take long. If not, "
				  "it is hung in part.",
	};

	if (diagnosis->health == HEALTH_HUNG && wait_of_stuck_goroutines(profile))
		return wait_of_stuck_goroutines(profile)->construct == CONSTRUCT_GO_MUTEX
			       ? ""
			       : " If they are long polls, all is well.";
	if (diagnosis->health == HEALTH_HUNG && diagnosis->evidence == HANG_SILENT)
		return " Nothing completes on any connection, yet its threads wait for work: a "
		       "handler has lost them, or they queue inside it, unless all are long polls.";
	if (diagnosis->health == HEALTH_HUNG && diagnosis->evidence == HANG_UPSTREAM)
		return " Unless all are long polls, the fault is there.";
	if (diagnosis->evidence == HANG_HELD && backlog->upstream.old > 0 &&
	    backlog->upstream.old >= backlog->held.old / 2 &&
	    fabs(backlog->upstream.oldest_s - backlog->held.oldest_s) <= OLD_S)
		return profile_textf(profile,
				     " Its own calls to %s have had no reply for as long.%s",
				     words_name(profile, backlog->upstream_peer, "an upstream"),
				     doubts[diagnosis->doubt]);
	if (diagnosis->health == HEALTH_HUNG && diagnosis->evidence == HANG_HELD &&
	    profile->hang.waiting == 1)
		return " If that one request is meant to take so long, all is well.";
	return doubts[diagnosis->doubt];
}

static enum verdict_kind kind_of(const struct profile *profile, const struct thread_place *place)
{
	if (!place)
		return profile->time.on_cpu_s > profile->window.seconds / 2 ? VERDICT_BUSY
									    : VERDICT_BLOCKED;
	if (place->phase == PHASE_RUNNABLE)
		return profile->time.throttled_s > profile->time.runnable_s ? VERDICT_THROTTLED
									    : VERDICT_STARVED;
	return place->phase == PHASE_RUNNING ? VERDICT_BUSY : VERDICT_BLOCKED;
}

struct verdict verdict_of_hang(struct profile *profile, const struct diagnosis *diagnosis)
{
	AUTO_VEC struct suspects suspects = suspects_of(profile);
	bool is_parked = diagnosis->evidence == HANG_SILENT || diagnosis->evidence == HANG_UPSTREAM;
	const char *places = is_parked || diagnosis->evidence == HANG_STOPPED
				     ? say_goroutines(profile)
				     : say_places(profile, &suspects);
	enum verdict_kind kind =
		is_parked ? VERDICT_BLOCKED : kind_of(profile, commonest(&suspects, NULL));

	return (struct verdict){
		kind,
		profile_textf(profile, "%s%s%s", say_hang(profile, diagnosis), places,
			      say_doubt(profile, diagnosis)),
		diagnosis->health,
	};
}
