#include "render/trace/trace.h"

#include <math.h>

#include "profile/job.h"
#include "render/text/bars.h"
#include "render/text/stalls.h"
#include "render/trace/lanes.h"
#include "util/units.h"

#define NAME_COLUMNS 80

/* A slice that may overlap its fellows. */
struct slice {
	double from_s, to_s;
	int64_t id, parent;
	char *name;
	json_t *args;
};

typedef VEC(struct slice) slice_list;

COMPARISON(earliest_first, struct slice,
	   ASCENDING(trace_us(a->from_s), trace_us(b->from_s)) ?: ASCENDING(a->id, b->id))

/* It frees them. */
static void write_in_lanes(struct trace *trace, int group, const char *name, slice_list *slices)
{
	struct lanes lanes = { trace, group, .name = name };
	struct track track;

	vec_sort(slices, earliest_first);
	vec_for_each(slice, slices) {
		if (lanes_place(&lanes, slice->id, slice->parent, slice->from_s, slice->to_s,
				&track))
			trace_slice(trace, track, slice->name, slice->from_s, slice->to_s,
				    slice->args);
		else
			json_decref(slice->args);
		free(slice->name);
	}
	lanes_free(&lanes);
	vec_free(slices);
}

static json_t *count_or_null(int64_t count)
{
	return count == UNKNOWN_COUNT ? NULL : json_integer(count);
}

static json_t *describe_process(const struct job_process *process)
{
	return json_pack("{so so* so* so* so* so* sb}", "command", trace_text(process->command),
			 "pid", count_or_null(process->pid), "cpu_s", trace_number(process->cpu_s),
			 "runnable_s", trace_number(process->runnable_s), "chain_s",
			 trace_number(process->chain_s), "brief_children",
			 process->brief_count > 0 ? json_integer(process->brief_count) : NULL,
			 "exited", !isnan(process->end_s));
}

static void write_processes(struct trace *trace, const struct profile *profile)
{
	slice_list slices = { 0 };

	vec_for_each(process, &profile->job.processes)
		*vec_push(&slices) = (struct slice){ process->start_s,
						     job_process_end_s(profile, process),
						     process - profile->job.processes.items,
						     process->parent,
						     job_process_label(process, NAME_COLUMNS),
						     describe_process(process) };
	write_in_lanes(trace, trace_group(trace, "Processes"), "lane", &slices);
}

/* The next one's start is its end, which rounding cannot then carry past that. */
#define END_OF(item, vec)                                                                          \
	((item) + 1 < (vec)->items + (vec)->len ? (item)[1].start_s                                \
						: (item)->start_s + (item)->seconds)

static void write_job(struct trace *trace, int group, const struct batch_job *job)
{
	struct track phases = trace_track(trace, group, "Phases");
	struct track chain = trace_track(trace, group, "Chain");

	vec_for_each(phase, &job->phases)
		trace_slice(
			trace, phases,
			figure_format(
				"%s, %.1f cores%s%s", enum_name(job_phase_kind_names, phase->kind),
				phase->cores, phase->kind == JOB_WAITING ? "" : ": ",
				phase->kind == JOB_WAITING ? "" : figure_name(phase->program).text)
				.text,
			phase->start_s, END_OF(phase, &job->phases),
			json_pack("{so* so*}", "cores", trace_number(phase->cores), "ready_cores",
				  trace_number(phase->ready_cores)));
	vec_for_each(step, &job->chain) {
		const struct job_process *process = job_process_at(job, step->process);
		AUTO_FREE char *name = process ? job_process_label(process, NAME_COLUMNS) : NULL;

		if (process)
			trace_slice(trace, chain, name, step->start_s, END_OF(step, &job->chain),
				    describe_process(process));
	}
}

static void write_cpu(struct trace *trace, int group, double at_s, double cores, double queued)
{
	trace_counter(trace, group, "CPU in use,", "cores", at_s, cores);
	trace_counter(trace, group, "Waiting for a CPU,", "threads", at_s, queued);
}

static void write_interval(struct trace *trace, int group, const struct profile *profile,
			   const struct interval *interval)
{
	const struct process_requests *requests = &interval->requests;
	const struct time_split *time = &interval->time;
	double at_s = interval->start_s, seconds = interval->seconds;

	if (!profile->job.slots.len)
		write_cpu(trace, group, at_s, time->on_cpu_s / seconds,
			  (time->runnable_s + fmax(time->throttled_s, 0)) / seconds);
	trace_counter(trace, group, "Blocked,", "threads", at_s, time->blocked_s / seconds);
	if (profile->requests.seen)
		trace_counter(trace, group, "Throughput,", "per second", at_s,
			      requests->seen ? count_value(requests->count) / seconds : 0);
	if (!requests->seen)
		return;
	trace_counter(trace, group, "Mean response time,", "ms", at_s, requests->response_ms.mean);
	trace_counter(trace, group, "p99 response time,", "ms", at_s, requests->response_ms.p99);
}

static void write_counters(struct trace *trace, int group, const struct profile *profile)
{
	vec_for_each(slot, &profile->job.slots)
		write_cpu(trace, group, slot->start_s, slot->cpu_s / slot->seconds,
			  slot->runnable_s / slot->seconds);
	vec_for_each(interval, &profile->intervals)
		write_interval(trace, group, profile, interval);
	vec_for_each(sample, &profile->memory.samples)
		trace_counter(trace, group, "Resident memory,", "MB", sample->at_s,
			      count_value(sample->rss_bytes) / BYTES_PER_MB);
}

static void write_incidents(struct trace *trace, int group, const struct profile *profile)
{
	slice_list slices = { 0 };

	vec_for_each(stall, &profile->stalls)
		*vec_push(&slices) = (struct slice){ stall->at_s,
						     stall->at_s + stall->ms / MS_PER_S,
						     stall - profile->stalls.items,
						     NO_SLICE,
						     xstrdup(label_of_stall(profile, stall).text),
						     json_pack("{so* so*}", "requests",
							       count_or_null(stall->requests),
							       "tid", count_or_null(stall->tid)) };
	write_in_lanes(trace, group, "Stalls", &slices);
	vec_for_each(slow, &profile->requests.slowest)
		*vec_push(&slices) =
			(struct slice){ slow->at_s,
					slow->at_s + slow->response_ms / MS_PER_S,
					slow - profile->requests.slowest.items,
					NO_SLICE,
					xasprintf("%s, %s", unit_name(profile),
						  figure_ms(slow->response_ms).text),
					json_pack("{so so*}", "peer", trace_text(slow->peer), "tid",
						  count_or_null(slow->tid)) };
	write_in_lanes(trace, group, "Slowest requests", &slices);
	if (profile->hang.seen)
		trace_slice(trace, trace_track(trace, group, "Hang"), "hung", profile->hang.since_s,
			    profile->window.seconds, NULL);
}

static json_t *describe_window(const struct profile *profile)
{
	const char *why =
		profile_why_unavailable(profile, "job") ?: "an older release saved this profile";

	return json_pack("{so so*}", "verdict", trace_text(profile->verdict.text),
			 "why_no_processes", profile->job.seen ? NULL : trace_text(why));
}

int write_trace(FILE *out, const struct profile *profile)
{
	struct trace trace = { .out = out };

	trace_begin(&trace);

	int group = trace_group(&trace, profile->target.name);

	trace_slice(&trace, trace_track(&trace, group, "Window"),
		    verdict_word(profile, &profile->verdict), 0, profile->window.seconds,
		    describe_window(profile));
	if (!profile->narrowed.seen)
		write_counters(&trace, group, profile);
	write_incidents(&trace, group, profile);
	if (profile->job.seen) {
		write_job(&trace, group, &profile->job);
		write_processes(&trace, profile);
	}
	trace_end(&trace);
	return ferror(out) ? -1 : 0;
}

const char *trace_why_empty(const struct profile *profile)
{
	if (profile->narrowed.seen)
		return "Intervals and stalls are of the whole target; leave out --endpoint and "
		       "--slow.";
	return profile->intervals.len ? NULL : "This profile has no intervals; take it again.";
}
