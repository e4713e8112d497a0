#include "analyze/findings/rule.h"

#include <math.h>

#include "analyze/derive/breakdown.h"
#include "profile/stacks.h"

static double share_of(double part, double whole)
{
	return part > 0 && whole > 0 && isfinite(whole) ? fmin(part / whole, 1) : 0;
}

bool cost_is_per_request(const struct profile *profile)
{
	struct subject subject = subject_of_target(profile);

	return profile->requests.seen && subject_serves(&subject) &&
	       profile->requests.response_ms.mean > 0 &&
	       !isnan(profile->requests.split_ms[PHASE_RUNNING]);
}

static double active_s(const struct time_split *time)
{
	return time->on_cpu_s + time->runnable_s + fmax(time->throttled_s, 0) + time->blocked_s;
}

double cost_of_phase(const struct profile *profile, int phase)
{
	const struct requests *requests = &profile->requests;

	if (cost_is_per_request(profile))
		return share_of(requests->split_ms[phase], requests->response_ms.mean);
	return share_of(time_in_phase_s(&profile->time, phase), active_s(&profile->time));
}

double cost_of_wait(const struct profile *profile, const struct wait *wait)
{
	if (!wait || wait->idle)
		return 0;
	if (cost_is_per_request(profile))
		return share_of(wait->ms_per_request, profile->requests.response_ms.mean);
	return share_of(wait->seconds, active_s(&profile->time));
}

/* Less work also means less time in the queue for a CPU, or for the next period's quota. */
double cost_of_cpu(const struct profile *profile, double cpu_share)
{
	double wants_cpu = cost_of_phase(profile, PHASE_RUNNING) +
			   cost_of_phase(profile, PHASE_RUNNABLE) +
			   cost_of_phase(profile, PHASE_THROTTLED);

	return share_of(cpu_share, 1) * fmin(wants_cpu, 1);
}

const char *say_how_often(struct profile *profile, double count)
{
	bool per_request = cost_is_per_request(profile);
	double rate =
		count / (per_request ? (double)profile->requests.count : profile->window.seconds);

	return profile_textf(profile, rate < 9.95 ? "%.1f times a %s" : "%.0f times a %s", rate,
			     per_request ? unit_name(profile) : "second");
}

const char *say_how_often_called(struct profile *profile, double calls)
{
	return profile_textf(profile, "%s%s", profile->syscalls_mode == SYSCALLS_SAMPLED ? "~" : "",
			     say_how_often(profile, calls));
}

struct finding *finding_add(struct profile *profile, const char *id, double cost, const char *text,
			    const char *advice)
{
	struct finding *finding = vec_push(&profile->findings);

	*finding = (struct finding){ .id = id, .text = text, .advice = advice };
	finding->function = finding->file = "";
	finding->cost = share_of(cost, 1);
	finding->gain_share = finding->speedup = finding->speedup_unqueued = NAN;
	return finding;
}

void finding_place(struct finding *finding, const char *function, const char *file, int64_t line)
{
	finding->function = text_or_empty(function);
	finding->file = text_or_empty(file);
	finding->line = line > 0 ? line : 0;
}
