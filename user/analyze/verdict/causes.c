#include "analyze/verdict/causes.h"

#include "analyze/words.h"
#include "profile/stacks.h"
#include "profile/waits.h"

#define MAX_PREEMPTORS 3
#define MIN_PREEMPTOR_SHARE 0.05

const char *say_cause_of_wait(struct profile *profile, const struct wait *wait, double share)
{
	enum wait_reason reason = wait_reason_of(wait);
	const char *call = words_call(profile, wait);
	const char *site = words_site(profile, wait->function, wait->file, wait->line);

	return profile_textf(profile, "%s of the wait is %s%s%s%s%s%s.",
			     words_share(profile, share), words_wait(reason), *call ? ": " : "",
			     call, *site ? ", called from " : "", site,
			     reason == WAIT_LOCK ? words_waker(profile, wait) : "");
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
