#include "analyze/verdict/batch.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyze/derive/breakdown.h"
#include "analyze/verdict/top_function.h"
#include "analyze/words.h"
#include "profile/job.h"
#include "util/units.h"

#define COMMAND_COLUMNS 48
#define LEADING_SHARE 0.3 /* of the length */

static const char *say_doing(struct profile *profile, int phase)
{
	if (phase == PHASE_RUNNING)
		return "computing";
	if (phase == WAIT_SLEEP)
		return "sleeping";
	return profile_textf(profile, "waiting %s",
			     phase == PHASE_RUNNABLE ? "for a CPU" : words_wait(phase));
}

static const char *say_part(struct profile *profile, double seconds)
{
	return profile_textf(profile, "%s (%s)", words_s(profile, seconds),
			     words_share(profile, seconds / profile->job.seconds));
}

static const char *say_command(struct profile *profile, const struct job_process *process)
{
	AUTO_FREE char *label = job_process_label(process, COMMAND_COLUMNS);

	return profile_textf(profile, "`%s`", label);
}

static const char *say_what_took_the_time(struct profile *profile, const struct job_process *top)
{
	const struct batch_job *job = &profile->job;
	const struct job_program *program = NULL;

	vec_for_each(each, &job->programs)
		if (!program || each->chain_s > program->chain_s)
			program = each;
	/* The chain no longer knows their programs. */
	if (program && top->brief_cpu_s > top->cpu_s)
		return profile_textf(
			profile, "%" PRId64 " runs of %s took %s of the CPU time",
			job->programs.items->count,
			words_name(profile, job->programs.items->name, "a program"),
			words_share(profile, job->programs.items->cpu_s /
						     vec_sum(each, &job->programs, each->cpu_s)));
	if (!program || top->chain_s >= program->chain_s ||
	    (text_is(top->program, program->name) && top->chain_s >= LEADING_SHARE * job->seconds))
		return profile_textf(profile, "%s took %s, %s", say_command(profile, top),
				     say_part(profile, top->chain_s),
				     say_doing(profile, top->chain_phase));
	return profile_textf(profile, "%.0f runs of %s, one after another, took %s",
			     vec_sum(each, &job->processes,
				     each->chain_s > 0 && text_is(each->program, program->name)),
			     words_name(profile, program->name, "a program"),
			     say_part(profile, program->chain_s));
}

void judge_batch(struct profile *profile)
{
	struct verdict *verdict = &profile->verdict;
	const struct batch_job *job = &profile->job;
	const struct job_process *top;
	double chain_ms[PHASES];

	if (!job_is_batch(profile) || !job_longest_steps(job, &top, 1))
		return;
	/* A worker that a script has started, and that has nothing to do yet. */
	if (verdict->kind == VERDICT_IDLE && isnan(job->processes.items->end_s))
		return;
	for (int phase = 0; phase < PHASES; phase++)
		chain_ms[phase] = job->chain_split_s[phase] * MS_PER_S;

	const struct subject target = subject_of_target(profile);
	const struct breakdown threads = breakdown_of_threads(&target);
	const struct breakdown chain = breakdown_of_request(&target, chain_ms);
	bool has_worker = job_likely_worker(job);
	bool waits = chain.blocked_ms > chain.total_ms / 2 && !has_worker;
	bool lacks_cpu = verdict->kind == VERDICT_STARVED || verdict->kind == VERDICT_THROTTLED;
	/* Those words know the cause of the wait, or who has the CPU. */
	bool agree = waits ? verdict->kind == VERDICT_BLOCKED &&
				     threads.longest_wait == chain.longest_wait
			   : lacks_cpu && !has_worker;
	const char *rest = job->cores_text;

	if (agree)
		rest = profile_textf(profile, "%s%s", verdict->text,
				     strstr(verdict->text, " cores") || !waits
					     ? ""
					     : " More cores will not shorten a wait.");
	else if (top->chain_phase == PHASE_RUNNING && top->chain_s > job->seconds / 2)
		rest = profile_textf(profile, "%s%s", rest, say_top_function(profile));
	if (!agree && profile->findings.len && (waits || verdict->kind == VERDICT_BLOCKED))
		profile_note(profile, "Findings are of all its threads, also of those beside the "
				      "chain, whose time does not set its length.");
	if (!agree)
		verdict->kind = waits ? VERDICT_BLOCKED : VERDICT_BUSY;
	verdict->text = profile_textf(profile, "It ran %" PRId64 " process%s%s; %s. %s", job->count,
				      job->count == 1 ? "" : "es",
				      isnan(job->processes.items->end_s) ? " so far" : "",
				      say_what_took_the_time(profile, top), rest);
}
