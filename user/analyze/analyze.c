#include "analyze/analyze.h"

#include <math.h>

#include "analyze/derive/derive.h"
#include "analyze/derive/endpoints.h"
#include "analyze/derive/memory.h"
#include "analyze/derive/queues.h"
#include "analyze/derive/split.h"
#include "analyze/findings/findings.h"
#include "analyze/job/job.h"
#include "analyze/laws.h"
#include "analyze/verdict/batch.h"
#include "analyze/verdict/judge.h"
#include "profile/backlog.h"

#define UNRELATED_PROGRAMS "the machine runs unrelated programs; see groups and processes"

static void explain_no_requests(struct profile *profile)
{
	enum request_source source = profile->requests.source;
	const char *reason = "nothing that --request names completed in the window";

	if (profile_why_unavailable(profile, "requests"))
		return;
	if (profile->traffic.open_at_end > 0) {
		reason = "requests were open, but none was answered in the window";
	} else if (source == SOURCE_NONE || source == SOURCE_SOCKETS) {
		reason = "no round trip was seen on an accepted socket; --request says what else "
			 "a request is";
		if (!job_is_batch(profile))
			profile_note(profile,
				     "If the target's work does not come through sockets, "
				     "say what a request is with --request uprobe:FUNCTION.");
	}
	profile_unavailable(profile, "requests", reason);
}

static void derive_requests(struct profile *profile)
{
	struct requests *requests = &profile->requests;
	double window_s = profile->window.seconds;

	requests->seen = requests->seen && requests->count > 0;
	if (!requests->seen) {
		requests->per_second = requests->demand_ms = requests->in_flight = NAN;
		explain_no_requests(profile);
		return;
	}
	requests->per_second = law_throughput((double)requests->count, window_s);
	requests->demand_ms = law_demand_ms(profile->cpu.seconds, (double)requests->count);
	requests->in_flight = law_in_flight(requests->per_second, requests->response_ms.mean) +
			      backlog_in_flight(&profile->backlog, window_s);
	vec_for_each(port, &requests->ports)
		port->per_second = law_throughput((double)port->count, window_s);
	if (profile->target.kind == TARGET_SYSTEM) {
		requests->demand_ms = NAN;
		profile_unavailable(profile, "requests.demand_ms", UNRELATED_PROGRAMS);
	}
}

static void note_syscalls_mode(struct profile *profile)
{
	if (profile->syscalls_mode == SYSCALLS_SAMPLED)
		profile_note(profile, "Syscalls were sampled, so their figures are estimates; "
				      "--syscalls exact counts each.");
	else if (profile->syscalls_mode == SYSCALLS_OFF &&
		 !profile_why_unavailable(profile, "syscalls"))
		profile_note(profile, "Syscall counting was off; --syscalls exact turns it on.");
}

static void derive_limits(struct profile *profile)
{
	vec_for_each(use, &profile->limits) {
		use->utilization = use->used / use->limit;
		use->alert = use->utilization >= ALERT_UTILIZATION;
	}
}

static void derive_job(struct profile *profile)
{
	if (!profile->job.seen)
		return;
	derive_job_chain(profile);
	derive_job_phases(profile);
	derive_job_cores(profile);
}

void analyze_profile(struct profile *profile)
{
	profile->cpu.utilization =
		law_utilization(profile->cpu.seconds, profile->window.seconds, profile->cpu.cores);
	if (isnan(profile->cpu.utilization))
		profile_unavailable(profile, "cpu.utilization",
				    "the CPU time, the cores or the window's length is unknown");
	derive_requests(profile);
	derive_rows(profile);
	derive_intervals(profile);
	derive_counters(profile);
	derive_limits(profile);
	derive_split(profile);
	derive_paths(profile);
	derive_endpoints(profile);
	derive_runtimes(profile);
	derive_chains(profile);
	derive_caveats(profile);
	if (profile->target.kind == TARGET_SYSTEM)
		capacity_unavailable(profile, UNRELATED_PROGRAMS);
	else
		derive_capacity(profile);
	derive_pool(profile);
	limit_by_queues(profile);
	derive_doubling(profile);
	derive_cpu_profile(profile);
	derive_heap(profile);
	derive_forecast(profile);
	derive_fragmentation(profile);
	derive_job(profile);
	if (profile->target.kind == TARGET_SYSTEM) {
		derive_machine_verdict(profile);
	} else {
		derive_verdict(profile);
		align_lone_process(profile);
	}
	note_pauses(profile);
	/* An idle server's housekeeping always outweighs its stray requests. */
	if (profile->verdict.kind != VERDICT_IDLE)
		note_background_work(profile);
	derive_checks(profile);
	derive_response_errors(profile);
	note_syscalls_mode(profile);
	derive_findings(profile);
	judge_batch(profile);
}
