#include "analyze/verdict/judge.h"

#include <math.h>

#include "analyze/derive/breakdown.h"
#include "analyze/laws.h"
#include "analyze/words.h"
#include "profile/members.h"

#define MAX_HELD_UP 3

/* What a process, a group and an interval have in common. */
struct row {
	struct cpu_use *cpu;
	struct process_requests *requests;
	const struct time_split *time;
	int64_t switches;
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
	requests->in_flight = law_in_flight(requests->per_second, requests->response_ms.mean);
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
		kind,
		profile_textf(profile, "%s of its %s time is %s%s.",
			      words_share(profile, ms / breakdown->total_ms),
			      breakdown->per_request ? "response" : "active", doing[kind], detail),
	};
}

static struct verdict derive_row(struct profile *profile, const struct row *row)
{
	derive_laws(row, profile->window.seconds);

	const struct subject subject = {
		.window_s = profile->window.seconds,
		.cpu = row->cpu,
		.time = row->time,
		.switches = row->switches,
		.requests = row->requests->seen ? row->requests->count : 0,
		.in_flight = row->requests->in_flight,
	};
	struct breakdown breakdown = breakdown_of_request(&subject, row->requests->split_ms);

	if (subject_is_idle(&subject))
		return (struct verdict){ VERDICT_IDLE, "It sleeps or waits for work." };
	if (!subject_serves(&subject) || !(breakdown.total_ms > 0))
		breakdown = breakdown_of_threads(&subject);
	return say(profile, &breakdown);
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
		process->verdict = derive_row(
			profile, &(struct row){ &process->cpu, &process->requests, &process->time,
						process->counters.context_switches });
		if (!process->requests.seen)
			profile_unavailable(profile, "processes.requests",
					    "no requests were seen in that process");
	}
	vec_for_each(group, &profile->groups) {
		group->verdict = derive_row(
			profile, &(struct row){ &group->cpu, &group->requests, &group->time,
						switches_of(members_in(&members, group)) });
		if (!group->requests.seen)
			profile_unavailable(profile, "groups.requests",
					    "no requests were seen in that group");
	}
}

void align_lone_process(struct profile *profile)
{
	if (profile->processes.len != 1 ||
	    profile->processes.items->verdict.kind == profile->verdict.kind)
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

void derive_machine_verdict(struct profile *profile)
{
	const struct group *top =
		vec_find(group, &profile->groups, group->verdict.kind != VERDICT_IDLE);
	const char *use = profile_textf(profile, "All processes together used %s of the cores.",
					words_share(profile, profile->cpu.utilization));

	if (!top) {
		profile->verdict = (struct verdict){
			VERDICT_IDLE,
			profile_textf(profile, "%s Every container and unit is idle.", use)
		};
		return;
	}
	profile->verdict = (struct verdict){
		top->verdict.kind,
		profile_textf(profile, "%s The most active is %s: %s%s", use,
			      words_name(profile, top->name, "a group"), top->verdict.text,
			      say_held_up(profile, top)),
	};
}

void derive_intervals(struct profile *profile)
{
	vec_for_each(interval, &profile->intervals)
		derive_laws(
			&(struct row){ &interval->cpu, &interval->requests, &interval->time, 0 },
			interval->seconds);
}
