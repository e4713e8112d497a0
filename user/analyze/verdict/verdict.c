/* The verdict is the state that takes most of the requests' time or, without them, the threads'. */
#include "analyze/verdict/judge.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/derive/breakdown.h"
#include "analyze/derive/split.h"
#include "analyze/verdict/causes.h"
#include "analyze/verdict/top_function.h"
#include "analyze/verdict/hang.h"
#include "analyze/verdict/incidents.h"
#include "analyze/words.h"
#include "profile/backlog.h"
#include "profile/stacks.h"
#include "profile/waits.h"
#include "util/alloc.h"
#include "util/units.h"
#include "profile/endpoints.h"

#define WHOLE_WINDOW 0.95
#define NEAR_CEILING 0.85
#define FAR_FROM_CEILING 0.5
#define AT_CEILING 0.9
#define LEADING_SHARE 0.5 /* of the requests' time */
#define RECENT_INTERVALS 2
#define RESTING_CORES 0.02

/* "Each request waits 3.9 ms WHY and computes 40 µs." */
static const char *say_wait(struct profile *profile, const struct breakdown *breakdown,
			    double wait_ms, const char *why)
{
	const char *wait = words_ms(profile, wait_ms);
	double running_ms = breakdown->phase_ms[PHASE_RUNNING];

	if (!breakdown->per_request)
		return profile_textf(profile, "Its threads waited %s%s and computed for %s.", wait,
				     why, words_ms(profile, running_ms));
	/* Running time beyond D is that of the requests ahead in the queue. */
	return profile_textf(profile, "Each %s waits %s%s and computes %s.", unit_name(profile),
			     wait, why,
			     words_ms(profile, fmin(running_ms, profile->requests.demand_ms)));
}

static const char *say_load(struct profile *profile)
{
	double load = profile->requests.per_second / profile->capacity.ceiling;

	if (profile->capacity.limited_by == CEILING_WAIT)
		return "";
	if (load >= NEAR_CEILING)
		return " The server is at or near its CPU ceiling.";
	if (load < FAR_FROM_CEILING && profile->verdict.health == HEALTH_HEALTHY)
		return profile_textf(profile,
				     " The server has room: it is at %s of its CPU ceiling.",
				     words_share(profile, load));
	return "";
}

static const char *say_busy(struct profile *profile, const struct breakdown *breakdown)
{
	double running_ms = breakdown->phase_ms[PHASE_RUNNING];
	double runnable_ms = breakdown->phase_ms[PHASE_RUNNABLE];
	const char *runnable = "";

	if (runnable_ms >= WORTH_A_MENTION * breakdown->total_ms && runnable_ms > 0) {
		const char *why = "waiting for a core";

		if (subject_fills_its_cores(&breakdown->subject))
			why = "waiting for cores that its own threads fill";
		else if (breakdown_is_wakeup_latency(breakdown))
			why = "the ordinary delay of waking a thread";
		runnable =
			profile_textf(profile, "; %s is %s",
				      words_share(profile, runnable_ms / breakdown->total_ms), why);
	}

	const char *share = words_share(profile, running_ms / breakdown->total_ms);

	if (!breakdown->per_request)
		return profile_textf(profile,
				     "Its threads computed for %s, %s of the time that they were "
				     "not idle%s. Faster code will help.%s",
				     words_ms(profile, running_ms), share, runnable,
				     say_top_function(profile));

	bool behind_others = running_ms > 2 * profile->requests.demand_ms;

	return profile_textf(
		profile, "Each %s takes %s, and for %s of that the server is computing%s%s.%s%s",
		unit_name(profile), words_ms(profile, breakdown->total_ms), share,
		behind_others ? ", mostly for those ahead in the queue" : "", runnable,
		repeats_calls(profile) ? ""
				       : profile_textf(profile, " Faster code will help.%s",
						       say_top_function(profile)),
		say_load(profile));
}

/* The largest wait of the longest reason; only that reason if no wait stands for much of it. */
static const char *say_longest_wait(struct profile *profile, const struct breakdown *breakdown)
{
	const struct wait *wait =
		wait_largest(profile, breakdown->longest_wait, breakdown->per_request);
	double longest_ms = breakdown->phase_ms[breakdown->longest_wait], wait_ms = 0;

	if (wait)
		wait_ms = breakdown->per_request ? wait->ms_per_request : wait->seconds * MS_PER_S;
	if (wait && wait_ms > WORTH_A_MENTION * longest_ms)
		return say_cause_of_wait(profile, wait,
					 fmin(wait_ms, longest_ms) / breakdown->blocked_ms);
	return profile_textf(profile, "%s of the wait is %s.",
			     words_share(profile, longest_ms / breakdown->blocked_ms),
			     words_wait(breakdown->longest_wait));
}

/* The largest wait lasted the whole window. */
static bool never_ended(const struct profile *profile)
{
	const struct wait *top = profile->waits.len ? profile->waits.items : NULL;

	return top && !top->idle && !top->wakers.len &&
	       top->max_ms >= WHOLE_WINDOW * profile->window.seconds * MS_PER_S;
}

static const char *say_blocked(struct profile *profile, const struct breakdown *breakdown)
{
	double longest_ms = breakdown->phase_ms[breakdown->longest_wait];
	const char *opening = say_wait(profile, breakdown, breakdown->blocked_ms, "");
	const char *advice = "Faster code will not help.";

	if (repeats_calls(profile) && breakdown->longest_wait == WAIT_NETWORK)
		return profile->pool.seen ? "" : opening;
	/* The queue for a pool is not a wait for whatever its members wait for. */
	if (profile->pool.seen && breakdown->longest_wait == PHASE_RUNTIME)
		return "";
	if (profile->pool.seen)
		return say_longest_wait(profile, breakdown);
	if (breakdown->longest_wait == PHASE_RUNTIME)
		return profile_textf(
			profile,
			"%s The requests wait inside the runtime for %s each, parked "
			"by its event loop or scheduler: on a timer, a lock or a queue.",
			opening, words_ms(profile, longest_ms));

	const struct wait *lock = breakdown->longest_wait == WAIT_LOCK
					  ? wait_largest(profile, WAIT_LOCK, breakdown->per_request)
					  : NULL;

	if (lock && (wait_deadlock(profile, lock) || wait_disk_behind(profile, lock) ||
		     wait_times_out(lock)))
		advice = "Faster code will not help.";
	else if (lock && construct_is_interpreter_lock(lock->construct))
		advice = "More threads will not help; faster code or more processes will.";
	else if (lock && lock->construct == CONSTRUCT_SAFEPOINT)
		advice = "That is mostly its collector.";
	else if (lock && lock->on_condition && lock->construct)
		advice = "";
	else if (lock && lock->on_condition)
		advice = "That may be a lock, or work that it handed over: see what the other "
			 "thread does.";
	else if (breakdown->longest_wait == WAIT_LOCK && never_ended(profile))
		advice = "The lock was never released in this window.";
	else if (breakdown->longest_wait == WAIT_LOCK)
		advice = "More cores will not help; holding the lock for less time will.";
	else if (breakdown->phase_ms[PHASE_RUNNING] > 2 * WORTH_A_MENTION * breakdown->total_ms)
		advice = "Faster code will help less than a shorter wait.";
	return profile_textf(profile, "%s %s%s%s", opening, say_longest_wait(profile, breakdown),
			     *advice ? " " : "", advice);
}

static const char *say_starved(struct profile *profile, const struct breakdown *breakdown)
{
	const char *opening =
		say_wait(profile, breakdown, breakdown->phase_ms[PHASE_RUNNABLE], " for a CPU");
	const char *got = words_share(profile, profile->cpu.utilization);

	if (preempts_itself(profile))
		return profile_textf(
			profile,
			"%s The target got only %s of its cores, and its threads queue behind each "
			"other: check their affinity, and what runs on its other cores.",
			opening, got);
	return profile_textf(
		profile,
		"%s The target got only %s of its cores, so other work holds them%s: move that "
		"work, or give the target more cores or a higher priority.",
		opening, got, say_preemptors(profile));
}

static const char *say_quota(struct profile *profile)
{
	double cores = profile->quota_cores;

	if (!(cores > 0))
		return "its CPU quota";
	return profile_textf(profile, "its CPU quota of %.3g core%s", cores, cores == 1 ? "" : "s");
}

static const char *say_throttled(struct profile *profile, const struct breakdown *breakdown)
{
	struct breakdown threads = breakdown_of_threads(&breakdown->subject);
	double stopped_ms = breakdown_ms(&threads, VERDICT_THROTTLED);
	const char *each = "", *advice = "Raise the CPU limit, or use less CPU.";

	if (breakdown->per_request)
		each = profile_textf(profile, " That is %s of each %s's %s.",
				     words_ms(profile, breakdown_ms(breakdown, VERDICT_THROTTLED)),
				     unit_name(profile), words_ms(profile, breakdown->total_ms));
	if (!subject_fills_its_cores(&breakdown->subject))
		advice = profile_textf(
			profile,
			"On average the target used only %s of its cores, so the quota "
			"goes in bursts or to other processes: raise the CPU limit, or "
			"run fewer threads at once.",
			words_share(profile, profile->cpu.utilization));
	return profile_textf(
		profile,
		"Its cgroup ran out of %s, so the kernel stopped its threads for %s%s, %s "
		"of the time that they were not idle.%s %s%s",
		say_quota(profile), isnan(profile->time.throttled_s) ? "up to " : "",
		words_ms(profile, stopped_ms), words_share(profile, stopped_ms / threads.total_ms),
		each, advice, say_top_function(profile));
}

static void judge(struct profile *profile, struct breakdown breakdown)
{
	static const char *(*const say[VERDICT_KINDS])(struct profile *,
						       const struct breakdown *) = {
		[VERDICT_BUSY] = say_busy,
		[VERDICT_BLOCKED] = say_blocked,
		[VERDICT_STARVED] = say_starved,
		[VERDICT_THROTTLED] = say_throttled,
	};
	enum verdict_kind kind = breakdown_kind(&breakdown);

	profile->verdict.kind = kind;
	profile->verdict.text = say[kind](profile, &breakdown);
}

/* CPU time that a request's own thread did not spend was spent by the child that it waited for. */
static void credit_children(const struct profile *profile, double *phase_ms)
{
	static const enum wait_reason on_children[] = { WAIT_CHILD, WAIT_PIPE };
	double elsewhere_ms = fmax(profile->requests.demand_ms - phase_ms[PHASE_RUNNING], 0);

	for (size_t i = 0; i < ARRAY_LEN(on_children) && profile->processes.len > 1; i++) {
		double ms = fmin(phase_ms[on_children[i]], elsewhere_ms);

		phase_ms[on_children[i]] -= ms;
		phase_ms[PHASE_RUNNING] += ms;
		elsewhere_ms -= ms;
	}
}

static void judge_requests(struct profile *profile, const struct subject *target,
			   struct typical_request *typical)
{
	double parked_share = typical->parked_ms / profile->requests.response_ms.mean;

	credit_children(profile, typical->phase_ms);
	judge(profile, breakdown_of_request(target, typical->phase_ms));
	if (parked_share >= WORTH_A_MENTION)
		profile->verdict.text = profile_textf(
			profile,
			"%s This leaves out %s that the slowest %" PRId64 " of %" PRId64
			" spent parked inside the runtime, which is %s of the mean response time.",
			profile->verdict.text,
			words_ms(profile, typical->parked_ms * (double)profile->requests.count),
			typical->parked, profile->requests.count,
			words_share(profile, parked_share));
	else if (!*say_stalls(profile) && !profile->pool.seen)
		profile->verdict.text =
			profile_textf(profile, "%s%s", profile->verdict.text, say_tail(profile));
}

static const char *say_idle(struct profile *profile)
{
	int64_t count = profile->requests.count;
	const char *load = "No requests were served";

	if (profile->requests.seen)
		load = profile_textf(profile, "Only %" PRId64 " %s%s came", count,
				     unit_name(profile), count == 1 ? "" : "s");
	return profile_textf(profile,
			     "%s, and the target used %s of one core. Its threads sleep or wait "
			     "for work. Profile it while it is under load.",
			     load,
			     words_share(profile, profile->cpu.seconds / profile->window.seconds));
}

/* It is the end of the window that is judged. */
static struct symptoms symptoms_of(const struct profile *profile, const struct subject *target)
{
	const struct requests *requests = &profile->requests;
	double count = 0, seconds = 0, cpu_s = 0;
	struct symptoms symptoms = { target, &profile->backlog,
				     .piles_up = requests_pile_up(profile) };

	for (size_t i = profile->intervals.len;
	     i-- > 0 && profile->intervals.len - i <= RECENT_INTERVALS;) {
		const struct interval *interval = &profile->intervals.items[i];

		count += interval->requests.seen ? (double)interval->requests.count : 0;
		seconds += interval->seconds;
		cpu_s += interval->cpu.seconds;
	}
	symptoms.recent_per_s =
		seconds > 0 ? count / seconds : (double)target->requests / target->window_s;

	/* A limit of the CPU is one on the CPU time, whatever a request costs. */
	double recent_load = profile->capacity.limited_by == CEILING_WAIT || !(seconds > 0)
				     ? 1
				     : cpu_s / seconds / (profile->cpu.seconds / target->window_s);

	symptoms.at_ceiling = requests->per_second * fmax(recent_load, 1) >=
			      AT_CEILING * profile->capacity.ceiling;
	symptoms.queues = symptoms.at_ceiling ||
			  requests->queued_ms >= QUEUED_SHARE * requests->response_ms.mean;
	vec_for_each(process, &profile->processes)
		servers_add(&symptoms.servers, process);
	return symptoms;
}

static const char *join(struct profile *profile, const char *first, const char *second)
{
	return profile_textf(profile, "%s%s%s", first, *first && *second ? " " : "", second);
}

static bool is_at_rest(const struct profile *profile)
{
	const struct interval *last =
		profile->intervals.len ? &profile->intervals.items[profile->intervals.len - 1]
				       : NULL;

	return last ? last->cpu.seconds < RESTING_CORES * last->seconds
		    : profile->cpu.seconds < RESTING_CORES * profile->window.seconds;
}

/* Workers that take turns at a listener wait for a lock, whose holder waits for a client. */
static bool queues_to_accept(const struct profile *profile, const struct subject *target)
{
	const struct wait *wait = wait_largest(profile, ANY_REASON, false);
	const struct holder *holder = wait ? wait_main_holder(wait) : NULL;
	const struct process *process =
		holder && holder->in_target
			? vec_find(each, &profile->processes, each->pid == holder->pid)
			: NULL;

	return process && profile->backlog.seen && !backlog_open(&profile->backlog).count &&
	       !subject_serves(target) && is_at_rest(profile) &&
	       vec_find(thread, &process->threads,
			(!holder->tid || thread->tid == holder->tid) &&
				thread->time.idle_s >= WHOLE_WINDOW * profile->window.seconds);
}

static void judge_service(struct profile *profile, const struct subject *target)
{
	struct verdict *verdict = &profile->verdict;
	struct typical_request typical;

	if (subject_is_idle(target) || queues_to_accept(profile, target)) {
		verdict->kind = VERDICT_IDLE;
		verdict->text = say_idle(profile);
	} else if (subject_serves(target) && split_typical(&profile->requests, &typical)) {
		judge_requests(profile, target, &typical);
	} else {
		judge(profile, breakdown_of_threads(target));
	}
	if (verdict->kind != VERDICT_IDLE)
		verdict->text = repeats_calls(profile)
					? join(profile, say_endpoint(profile), verdict->text)
					: join(profile, verdict->text, say_endpoint(profile));
	/* For want of a CPU, they are a symptom of what the verdict says. */
	if (stalls_share(profile) >= WORTH_A_MENTION &&
	    profile->stalls.items->phase <= PHASE_RUNNING)
		verdict->text = join(profile, say_stalls(profile), verdict->text);
	else
		verdict->text = join(profile, verdict->text, say_stalls(profile));
	if (slow_clients_share(profile) >= LEADING_SHARE)
		verdict->text = join(profile, say_slow_clients(profile), verdict->text);
	verdict->text = join(profile, say_overload(profile),
			     join(profile, say_pool(profile), verdict->text));
}

void derive_verdict(struct profile *profile)
{
	const struct subject target = subject_of_target(profile);
	const struct symptoms symptoms = symptoms_of(profile, &target);
	const struct wait *stuck = wait_of_stuck_goroutines(profile);
	struct diagnosis diagnosis = diagnose(&symptoms);

	vec_for_each(process, &profile->processes)
		consider_worker(process, &diagnosis);
	if (diagnosis.health != HEALTH_HUNG && profile->deadlocks.len && !symptoms.recent_per_s &&
	    is_at_rest(profile))
		diagnosis = (struct diagnosis){ HEALTH_HUNG, .evidence = HANG_DEADLOCK,
						.seconds = profile->deadlocks.items->seconds };
	/* No long poll waits for a mutex. */
	if (diagnosis.health == HEALTH_UNKNOWN && stuck && stuck->construct == CONSTRUCT_GO_MUTEX)
		diagnosis = (struct diagnosis){ HEALTH_HUNG, .evidence = HANG_SILENT,
						.seconds = diagnosis.seconds };
	blame_own_stalls(profile);
	derive_hang(profile, &diagnosis);
	profile->verdict = (struct verdict){ .health = diagnosis.health };
	if (diagnosis.health != HEALTH_HUNG && diagnosis.health != HEALTH_UNKNOWN) {
		judge_service(profile, &target);
		return;
	}
	profile->verdict = verdict_of_hang(profile, &diagnosis);
	profile->verdict.text = join(profile, profile->verdict.text, say_pool(profile));
	if (diagnosis.health == HEALTH_UNKNOWN)
		profile_unavailable(profile, "verdict.health", profile->verdict.text);
}

void judge_narrowed(struct profile *profile)
{
	const struct subject subject = subject_of_target(profile);
	struct typical_request typical;

	if (profile->requests.endpoints.len &&
	    !endpoint_has_requests(profile->requests.endpoints.items)) {
		profile->verdict.kind = VERDICT_BUSY;
		profile->verdict.text = profile->requests.endpoints.items->why;
		return;
	}
	if (!profile->requests.count || !split_typical(&profile->requests, &typical)) {
		profile->verdict.text =
			"None of these requests could be followed through its threads' states.";
		return;
	}
	judge(profile, breakdown_of_request(&subject, profile->requests.split_ms));
	profile->verdict.text = join(profile, say_endpoint(profile), profile->verdict.text);
}
