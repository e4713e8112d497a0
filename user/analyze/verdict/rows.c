#include "analyze/verdict/judge.h"

#include <inttypes.h>
#include <math.h>

#include "analyze/derive/breakdown.h"
#include "analyze/laws.h"
#include "analyze/verdict/health.h"
#include "analyze/words.h"
#include "profile/backlog.h"
#include "profile/members.h"

#define MAX_HELD_UP 3

/* What a process, a group and an interval have in common. */
struct row {
	struct cpu_use *cpu;
	struct process_requests *requests;
	const struct time_split *time;
	int64_t switches;
	struct backlog backlog;
	struct member_run members;
};

static void derive_laws(const struct row *row, double window_s)
{
	struct process_requests *requests = row->requests;

	row->cpu->utilization = law_utilization(row->cpu->seconds, window_s, row->cpu->cores);
	requests->seen = requests->seen && requests->count > 0;
	if (!requests->seen) {
		requests->per_second = requests->demand_ms = requests->in_flight = NAN;
		return;
	}
	requests->per_second = law_throughput((double)requests->count, window_s);
	requests->demand_ms = law_demand_ms(row->cpu->seconds, (double)requests->count);
	requests->in_flight = law_in_flight(requests->per_second, requests->response_ms.mean) +
			      backlog_in_flight(&row->backlog, window_s);
}

static struct verdict say(struct profile *profile, const struct breakdown *breakdown)
{
	static const char *const doing[VERDICT_KINDS] = {
		[VERDICT_BUSY] = "computing",
		[VERDICT_BLOCKED] = "a wait ",
		[VERDICT_STARVED] = "waiting for a CPU",
		[VERDICT_THROTTLED] = "waiting for CPU quota",
	};
	enum verdict_kind kind = breakdown_kind(breakdown);
	double ms = breakdown_ms(breakdown, kind),
	       runnable_ms = breakdown->phase_ms[PHASE_RUNNABLE];
	const char *detail = "";

	if (kind == VERDICT_BLOCKED) {
		ms = breakdown->phase_ms[breakdown->longest_wait];
		detail = words_wait(breakdown->longest_wait);
	} else if (kind == VERDICT_BUSY && runnable_ms > WORTH_A_MENTION * breakdown->total_ms) {
		ms += runnable_ms;
		detail = " or waiting for a core";
	}
	return (struct verdict){
		.kind = kind,
		.text = profile_textf(profile, "%s of its %s time is %s%s.",
				      words_share(profile, ms / breakdown->total_ms),
				      breakdown->per_request ? "response" : "active", doing[kind],
				      detail),
	};
}

static struct verdict say_state(struct profile *profile, const struct row *row,
				const struct subject *subject)
{
	struct breakdown breakdown = breakdown_of_request(subject, row->requests->split_ms);

	if (subject_is_idle(subject))
		return (struct verdict){ VERDICT_IDLE, .text = "It sleeps or waits for work." };
	if (!subject_serves(subject) || !(breakdown.total_ms > 0))
		breakdown = breakdown_of_threads(subject);
	return say(profile, &breakdown);
}

static struct servers servers_of(struct member_run run)
{
	struct servers servers = { 0 };

	for (size_t i = 0; i < run.len; i++)
		servers_add(&servers, run.items[i]);
	return servers;
}

static struct verdict derive_row(struct profile *profile, const struct row *row)
{
	derive_laws(row, profile->window.seconds);

	const struct process_requests *requests = row->requests;
	const struct subject subject = {
		.window_s = profile->window.seconds,
		.cpu = row->cpu,
		.time = row->time,
		.switches = row->switches,
		.requests = requests->seen ? requests->count : 0,
		.in_flight = law_in_flight(requests->per_second, requests->response_ms.mean),
	};
	struct diagnosis diagnosis =
		diagnose(&(struct symptoms){ &subject, &row->backlog, servers_of(row->members),
					     .recent_per_s = fmax(requests->per_second, 0) });
	struct verdict verdict = say_state(profile, row, &subject);
	int64_t open = backlog_open(&row->backlog).count;

	for (size_t i = 0; i < row->members.len; i++)
		consider_worker(row->members.items[i], &diagnosis);
	verdict.health = diagnosis.health;
	if (!diagnosis.evidence)
		return verdict;
	if (verdict.kind == VERDICT_IDLE)
		verdict.kind = VERDICT_BLOCKED;
	verdict.text =
		diagnosis.evidence == HANG_STOPPED
			? profile_textf(profile, "It has been stopped for %s.",
					words_s(profile, diagnosis.seconds))
			: profile_textf(profile, "%" PRId64 " request%s had no reply for up to %s.",
					open, open == 1 ? " has" : "s have",
					words_s(profile, diagnosis.seconds));
	return verdict;
}

/* A master holds the listener of its workers, and answers nothing itself. */
static struct backlog backlog_of(const struct profile *profile, const struct process *process)
{
	const struct group *group =
		vec_find(each, &profile->groups, text_is(each->name, process->group));
	struct backlog backlog = process->backlog;

	if (group && group->backlog.seen && backlog.seen && !backlog.connections) {
		backlog.quiet_s = group->backlog.quiet_s;
		backlog.usual_s = group->backlog.usual_s;
	}
	return backlog;
}

static int64_t switches_of(struct member_run run)
{
	int64_t switches = 0;

	for (size_t i = 0; i < run.len; i++)
		if (run.items[i]->counters.context_switches > 0)
			switches += run.items[i]->counters.context_switches;
	return switches;
}

void derive_rows(struct profile *profile)
{
	AUTO_VEC member_list members = members_of(profile);

	vec_for_each(process, &profile->processes) {
		const struct process *self = process;

		process->verdict =
			derive_row(profile, &(struct row){ &process->cpu,
							   &process->requests,
							   &process->time,
							   process->counters.context_switches,
							   backlog_of(profile, process),
							   { &self, 1 } });
		if (!process->requests.seen)
			profile_unavailable(profile, "processes.requests",
					    "no requests were seen in that process");
	}
	vec_for_each(group, &profile->groups) {
		struct member_run run = members_in(&members, group);

		group->verdict = derive_row(profile, &(struct row){ &group->cpu, &group->requests,
								    &group->time, switches_of(run),
								    group->backlog, run });
		if (!group->requests.seen)
			profile_unavailable(profile, "groups.requests",
					    "no requests were seen in that group");
	}
}

void align_lone_process(struct profile *profile)
{
	if (profile->processes.len != 1 ||
	    (profile->processes.items->verdict.kind == profile->verdict.kind &&
	     profile->processes.items->verdict.health == profile->verdict.health))
		return;
	profile->processes.items->verdict = profile->verdict;
	if (profile->groups.len == 1)
		profile->groups.items->verdict = profile->verdict;
}

static const char *say_held_up(struct profile *profile, const struct group *except)
{
	const char *list = "";
	size_t count = 0;

	vec_for_each(group, &profile->groups) {
		if (group == except || group->verdict.kind == VERDICT_IDLE ||
		    group->verdict.kind == VERDICT_BUSY || count++ >= MAX_HELD_UP)
			continue;
		list = profile_textf(profile, "%s%s%s is %s", list, count > 1 ? ", " : "",
				     words_name(profile, group->name, "a group"),
				     verdict_kind_names[group->verdict.kind]);
	}
	if (count > MAX_HELD_UP)
		list = profile_textf(profile, "%s, and %zu more are held up", list,
				     count - MAX_HELD_UP);
	return count ? profile_textf(profile, " Of the others, %s.", list) : "";
}

/* A doubt counts for less than any sure ill. */
static const struct group *worst_group(const struct profile *profile)
{
	const struct group *worst = NULL;

	vec_for_each(group, &profile->groups)
		if (group->verdict.health > (worst ? worst->verdict.health : HEALTH_SATURATED))
			worst = group;
	return worst;
}

void derive_machine_verdict(struct profile *profile)
{
	const struct group *worst = worst_group(profile);
	const struct group *top =
		worst ?: vec_find(group, &profile->groups, group->verdict.kind != VERDICT_IDLE);
	const char *use = profile_textf(profile, "All processes together used %s of the cores.",
					words_share(profile, profile->cpu.utilization));
	bool is_full = vec_find(group, &profile->groups, group->verdict.health == HEALTH_SATURATED);
	enum health health = is_full ? HEALTH_SATURATED : HEALTH_HEALTHY;

	if (!top) {
		profile->verdict = (struct verdict){
			VERDICT_IDLE,
			profile_textf(profile, "%s Every container and unit is idle.", use), health
		};
		return;
	}

	const char *name = words_name(profile, top->name, "a group");

	profile->verdict = (struct verdict){
		top->verdict.kind,
		profile_textf(profile, "%s %s: %s%s", use,
			      worst ? profile_textf(profile, "%s is %s", name,
						    health_names[worst->verdict.health])
				    : profile_textf(profile, "The most active is %s", name),
			      top->verdict.text, say_held_up(profile, top)),
		worst ? worst->verdict.health : health,
	};
}

void derive_intervals(struct profile *profile)
{
	vec_for_each(interval, &profile->intervals)
		derive_laws(&(struct row){ &interval->cpu, &interval->requests, &interval->time,
					   .switches = 0 },
			    interval->seconds);
}
