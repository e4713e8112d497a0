/* Waits for something outside the program's own threads, and whatever wait no other rule names. */
#include <inttypes.h>
#include <math.h>

#include "analyze/constructs.h"
#include "analyze/derive/breakdown.h"
#include "analyze/derive/queues.h"
#include "analyze/findings/rules.h"
#include "analyze/words.h"
#include "profile/waits.h"

#define DOMINANT_COST 0.25
#define MAJOR_FAULTS_COST 0.1
#define MIN_MAJOR_FAULTS 20 /* a program that starts cold takes a few */

static const char *const sends[] = { "write*", "send*", "pwrite*", "splice", NULL };

/* The waits of unrelated programs have no common whole, and an idle one has nothing to gain. */
static bool waits_matter(const struct profile *profile)
{
	return profile->target.kind != TARGET_SYSTEM && profile->verdict.kind != VERDICT_IDLE &&
	       !profile->hang.seen;
}

static const struct wait *largest_wait(const struct profile *profile, int phase, bool per_request)
{
	const struct wait *wait = wait_largest(profile, phase, per_request);

	/* One in a background thread says nothing about the requests. */
	return wait && per_request && !(wait->ms_per_request > 0) ? NULL : wait;
}

static const char *say_wait(struct profile *profile, int phase, const struct wait *wait,
			    double cost, bool per_request)
{
	const char *whole = per_request ? profile_textf(profile, "a %s's time", unit_name(profile))
					: "the threads' active time";
	const char *text = profile_textf(profile, "Waits %s take %s of %s.",
					 wait && (wait->on_condition || construct_words(wait))
						 ? words_kind_of_wait(wait)
						 : words_wait(phase),
					 words_share(profile, cost), whole);

	if (!wait || !(wait->seconds > 0) || (wait->count <= 0 && !wait->of_goroutines))
		return text;
	/* A loop polls for all its calls at once, so its count is not theirs. */
	if (wait->count <= 0 || wait_is_poll_of_loop(wait))
		return profile_textf(profile, "%s The largest is %s.", text,
				     words_cause(profile, wait));
	return profile_textf(profile, "%s The largest is %s: %" PRId64 " time%s, %s on average.",
			     text, words_cause(profile, wait), wait->count,
			     wait->count == 1 ? "" : "s",
			     words_s(profile, wait->seconds / (double)wait->count));
}

static void explain_queue(struct profile *profile, struct finding *finding, const struct wait *wait)
{
	enum standing_queue queue = standing_queue_of(profile, wait);

	if (queue == QUEUE_FOR_THREAD)
		finding->text = profile_textf(
			profile,
			"%s One thread serves all requests, so the others queue meanwhile.",
			finding->text);
	if (queue != QUEUE_FOR_PERMITS || wait != wait_at(profile, profile->capacity.wait))
		return;
	finding->text = profile_textf(
		profile, "%s Requests queue there all the time, so it sets the ceiling.",
		finding->text);
	if (wait->construct == CONSTRUCT_CONDITION)
		finding->advice =
			"Allow the semaphore or the pool more permits, or hold each for less time.";
}

static struct finding *add_wait(struct profile *profile, const char *id, int phase,
				const char *advice)
{
	bool per_request = cost_is_per_request(profile);
	const struct wait *wait = largest_wait(profile, phase, per_request);
	double cost = cost_of_phase(profile, phase);
	struct finding *finding = finding_add(
		profile, id, cost, say_wait(profile, phase, wait, cost, per_request), advice);

	finding_at(finding, wait);
	explain_queue(profile, finding, wait);
	return finding;
}

void find_slow_upstream(struct profile *profile)
{
	const struct wait *wait = largest_wait(profile, WAIT_NETWORK, cost_is_per_request(profile));

	if (!waits_matter(profile) || cost_of_phase(profile, WAIT_NETWORK) < DOMINANT_COST ||
	    !wait || text_matches(wait->syscall, sends) || wait->construct == CONSTRUCT_CLIENT)
		return;
	add_wait(profile, "slow_upstream", WAIT_NETWORK,
		 "Profile the service at the other end: faster code here will not help. Or ask it "
		 "less: cache its answers, batch the calls, or make independent ones at once.");
}

static double cost_behind_disk(const struct profile *profile)
{
	return vec_sum(wait, &profile->waits,
		       wait_disk_behind(profile, wait) ? cost_of_wait(profile, wait) : 0);
}

/* A group commit looks like lock contention: one thread syncs, and the rest wait for it. */
void find_disk_behind_lock(struct profile *profile)
{
	const struct wait *lock = NULL;

	vec_for_each(wait, &profile->waits)
		if (wait_disk_behind(profile, wait) &&
		    cost_of_wait(profile, wait) > cost_of_wait(profile, lock))
			lock = wait;
	if (!lock)
		return;

	const struct wait *disk = wait_disk_behind(profile, lock);
	const char *id = wait_is_sync(disk) ? "sync_per_request" : "long_wait";
	double queued = cost_behind_disk(profile), cost = queued + cost_of_wait(profile, disk);
	const char *queue =
		profile_textf(profile, "Meanwhile others wait %s, which is %s of the time.",
			      words_cause(profile, lock), words_share(profile, fmin(queued, 1)));
	struct finding *known = vec_find(finding, &profile->findings, text_is(finding->id, id));

	if (queued < MIN_COST)
		return;
	if (known) {
		known->cost = fmax(known->cost, fmin(cost, 1));
		known->text =
			profile_textf(profile, "%s The disk is the cause. %s", known->text, queue);
		return;
	}
	finding_at(finding_add(profile, id, cost,
			       profile_textf(profile, "A lock's holder waits %s. %s",
					     words_cause(profile, disk), queue),
			       "The lock is as slow as the disk. Use a faster disk, go to it less "
			       "often, or release the lock first."),
		   disk);
}

void find_major_faults(struct profile *profile)
{
	int64_t faults = profile->counters.major_faults;

	if (!waits_matter(profile) || faults < MIN_MAJOR_FAULTS ||
	    cost_of_phase(profile, WAIT_PAGE_FAULT) < MAJOR_FAULTS_COST)
		return;

	struct finding *finding = add_wait(
		profile, "major_faults", WAIT_PAGE_FAULT,
		"Keep the working set in memory: raise the memory limit, or touch less data. If it "
		"fits, load it ahead of its use with MAP_POPULATE, madvise(MADV_WILLNEED) or "
		"mlock.");

	finding->text = profile_textf(profile, "%" PRId64 " page faults had to read the disk. %s",
				      faults, finding->text);
}

static const struct other_wait {
	const char *const *named_by; /* the findings that say it better */
	bool is_often_benign;	     /* the time may be another process's or task's work */
	const char *advice;
} other_waits[PHASE_RUNTIME + 1] = {
	[WAIT_LOCK] = { (const char *const[]){ "lock_contention", "deadlock", "gil_contention",
					       NULL },
			true,
			"Find who holds or signals it with --view offcpu, and shorten what that "
			"thread does first." },
	[WAIT_DISK] = { (const char *const[]){ "sync_per_request", NULL }, false,
			"Go to the disk less often: cache what is read, read ahead, write in "
			"larger batches, or move the I/O to another thread." },
	[WAIT_NETWORK] = { (const char *const[]){ "slow_upstream", "connection_per_request", NULL },
			   false,
			   "The peer or the network is slower than the program: send less, "
			   "compress it, or buffer it and go on with other work." },
	[WAIT_PIPE] = { NULL, true,
			"Profile the process at the other end of the pipe, or keep several "
			"exchanges with it in flight." },
	[WAIT_SLEEP] = { NULL, false,
			 "Remove or shorten the sleep. If it waits for something to happen, block "
			 "on that instead: a condition variable, a queue or poll." },
	[WAIT_CHILD] = { NULL, true,
			 "Do the child's work in the process, keep one child alive for many jobs, "
			 "or run several at once." },
	[WAIT_PAGE_FAULT] = { (const char *const[]){ "major_faults", NULL }, true,
			      "Touch the memory ahead of its use, and map and unmap less while "
			      "other threads run." },
	[WAIT_OTHER] = { NULL, false,
			 "Read its kernel stack in --view offcpu, and make that call less often or "
			 "in another thread." },
	[PHASE_RUNTIME] = { (const char *const[]){ "gc_pauses", "saturated_thread", NULL }, true,
			    "Look in the handler for a timer, a queue, or a pool or lock of the "
			    "runtime's own: the kernel cannot see which it is." },
};

static const char *advice_for(int phase, const struct wait *largest)
{
	if (largest && wait_times_out(largest))
		return other_waits[WAIT_SLEEP].advice;
	return construct_advice(largest) ?: other_waits[phase].advice;
}

static bool is_named(const struct profile *profile, int phase)
{
	const char *const *ids = other_waits[phase].named_by;
	const struct wait *wait = wait_largest(profile, phase, cost_is_per_request(profile));

	if (wait && wait->construct == CONSTRUCT_SAFEPOINT)
		ids = other_waits[PHASE_RUNTIME].named_by;
	/* find_disk_behind_lock() has told of both. */
	if (wait && (phase == WAIT_DISK || wait_disk_behind(profile, wait)) &&
	    cost_behind_disk(profile) >= MIN_COST)
		return true;
	return ids && vec_find(finding, &profile->findings,
			       finding->cost >= MIN_COST && text_matches(finding->id, ids));
}

/* The requests that were answered show no wait: the blocked threads hold those that were not. */
static void add_blocked_threads(struct profile *profile)
{
	const struct subject target = subject_of_target(profile);
	const struct breakdown breakdown = breakdown_of_threads(&target);
	int phase = breakdown.longest_wait;
	const struct wait *wait = largest_wait(profile, phase, false);
	double cost = breakdown.phase_ms[phase] / breakdown.total_ms;

	if (!(cost > 0) || is_named(profile, phase))
		return;

	struct finding *finding =
		finding_add(profile, "long_wait", fmax(cost, MIN_COST),
			    say_wait(profile, phase, wait, cost, false), advice_for(phase, wait));

	finding_at(finding, wait);
	finding->gain = profile_textf(profile, "It takes %s of the threads' active time.",
				      words_share(profile, cost));
}

static int longest_phase(const struct profile *profile)
{
	int longest = 0;

	for (int phase = 1; phase <= PHASE_RUNTIME; phase++)
		if (cost_of_phase(profile, phase) > cost_of_phase(profile, longest))
			longest = phase;
	return longest;
}

void find_long_wait(struct profile *profile)
{
	bool blocked = profile->verdict.kind == VERDICT_BLOCKED;
	int longest = longest_phase(profile);

	if (!waits_matter(profile))
		return;
	for (int phase = 0; phase <= PHASE_RUNTIME; phase++) {
		double cost = cost_of_phase(profile, phase);
		bool blocks = blocked && phase == longest && cost >= MIN_COST;
		bool dominates = cost_is_per_request(profile) && cost >= DOMINANT_COST &&
				 !other_waits[phase].is_often_benign;

		if ((blocks || dominates) && !is_named(profile, phase))
			add_wait(profile, "long_wait", phase,
				 advice_for(phase, largest_wait(profile, phase,
								cost_is_per_request(profile))));
	}
	if (blocked && cost_of_phase(profile, longest) < MIN_COST)
		add_blocked_threads(profile);
}
