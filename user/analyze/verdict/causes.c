#include "analyze/verdict/causes.h"

#include <math.h>

#include "analyze/derive/endpoints.h"
#include "analyze/words.h"
#include "profile/endpoints.h"
#include "profile/stacks.h"
#include "profile/waits.h"

#define MAX_PREEMPTORS 3
#define MIN_PREEMPTOR_SHARE 0.05
#define MOSTLY_OWN 0.9
#define LEADING_REPEATS 0.25 /* of the requests' time in the server */

static const char *say_call(struct profile *profile, const struct wait *wait)
{
	const char *call = words_call(profile, wait);
	const char *site = words_site(profile, wait->function, wait->file, wait->line);

	if (text_is(wait->object, STOP_OBJECT))
		return words_cause(profile, wait);
	return profile_textf(profile, "%s%s%s%s%s", words_kind_of_wait(wait), *call ? ": " : "",
			     call, *site ? ", called from " : "", site);
}

/* The time in waits for the disk and in the locks behind them, over that in `lock`. */
static double disk_over_lock(const struct profile *profile, const struct wait *lock)
{
	bool per_request = lock->ms_per_request > 0;
	double sum = 0;

	vec_for_each(wait, &profile->waits)
		if (wait->reason == WAIT_DISK || wait_disk_behind(profile, wait))
			sum += fmax(per_request ? wait->ms_per_request : wait->seconds, 0);
	return sum / (per_request ? lock->ms_per_request : lock->seconds);
}

const char *say_cause_of_wait(struct profile *profile, const struct wait *wait, double share)
{
	const struct deadlock *deadlock = wait_deadlock(profile, wait);
	const struct wait *disk = wait_disk_behind(profile, wait);

	if (deadlock)
		return profile_textf(profile, "It is a deadlock: %s",
				     words_deadlock(profile, deadlock));
	if (disk)
		return profile_textf(
			profile, "%s of the wait is %s. Locks only queue behind it.",
			words_share(profile, fmin(share * disk_over_lock(profile, wait), 1)),
			say_call(profile, disk));
	return profile_textf(profile, "%s of the wait is %s%s.", words_share(profile, share),
			     say_call(profile, wait),
			     wait->reason == WAIT_LOCK ? words_waker(profile, wait) : "");
}

bool preempts_itself(const struct profile *profile)
{
	return vec_sum(each, &profile->preemptors, each->in_target ? each->share : 0) >= MOSTLY_OWN;
}

const char *say_preemptors(struct profile *profile)
{
	const char *list = "";
	int named = 0;

	vec_for_each(preemptor, &profile->preemptors) {
		if (preemptor->in_target)
			continue;
		if (named == MAX_PREEMPTORS || (named && preemptor->share < MIN_PREEMPTOR_SHARE))
			break;
		list = profile_textf(profile, "%s%s%s, pid %lld, %s", list, named++ ? "; " : "",
				     words_name(profile, preemptor->name, "an unnamed process"),
				     (long long)preemptor->pid,
				     words_share(profile, preemptor->share));
	}
	return named ? profile_textf(profile, " (%s)", list) : "";
}

static const char *say_doing(struct profile *profile, const struct path_part *cause)
{
	const struct wait *wait = wait_at(profile, cause->wait);

	if (wait)
		return profile_textf(profile, "waiting %s", words_cause(profile, wait));
	if (cause->kind <= PHASE_RUNTIME)
		return profile_textf(profile, "a wait %s", words_wait(cause->kind));
	if (cause->kind == PHASE_RUNNING)
		return "computing";
	return cause->kind == PHASE_RUNNABLE ? "waiting for a CPU" : "waiting for CPU quota";
}

const char *say_tail(struct profile *profile)
{
	const struct request_path *mean = &profile->requests.path.mean;
	const struct request_path *tail = &profile->requests.path.tail;

	if (mean->cause.kind == PATH_NONE || tail->cause.kind == PATH_NONE ||
	    (mean->cause.kind == tail->cause.kind && mean->cause.wait == tail->cause.wait))
		return "";
	return profile_textf(profile, " The slowest 1%% have another cause: %s of their %s is %s.",
			     words_share(profile, tail->cause.ms / tail->response_ms),
			     words_ms(profile, tail->response_ms),
			     say_doing(profile, &tail->cause));
}

bool repeats_calls(const struct profile *profile)
{
	return repeated_call_worst(profile).cost >= LEADING_REPEATS;
}

const char *say_endpoint(struct profile *profile)
{
	const struct repeated_call call = repeated_call_worst(profile);
	const struct endpoint *endpoint =
		repeats_calls(profile) ? call.endpoint : endpoint_at(profile, 0);

	if (!endpoint)
		return "";
	double of_time = endpoint_busy_ms(endpoint) / endpoints_busy_ms(profile);
	double of_requests = count_value(endpoint->count) / (double)profile->requests.count;
	const char *name = words_name(profile, endpoint->name, "An endpoint");

	if (repeats_calls(profile) && !endpoints_differ(profile))
		return profile_textf(profile, "%s %s.", name,
				     say_repeated_call(profile, call.upstream));
	if (repeats_calls(profile))
		return profile_textf(profile, "%s takes %s of the server's time: it %s.", name,
				     words_share(profile, of_time),
				     say_repeated_call(profile, call.upstream));
	if (endpoint->kind != ENDPOINT_NAMED || !(of_time >= 0.5 && of_time >= 2 * of_requests))
		return "";
	return profile_textf(profile,
			     "%s is %s of the requests, and takes %s of the server's time.", name,
			     words_share(profile, of_requests), words_share(profile, of_time));
}
