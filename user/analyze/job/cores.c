/* Whether more cores would shorten a job. What its processes need of each other is not known. */
#include "analyze/job/job.h"

#include <math.h>

#include "analyze/words.h"
#include "profile/job.h"

#define QUEUE_FROM 1.25 /* ready threads for each core */
#define MUCH 0.3	/* these three are shares of the job's length */
#define SOME 0.1
#define MOST 0.5
#define MANY_PROCESSES 4
#define WORKER_COLUMNS 32
#define SHORT_OF_CPU 0.8 /* of what it was ready to use */

struct part {
	double seconds, ready_s;
};

static struct part part_of(const struct batch_job *job, enum job_phase_kind from,
			   enum job_phase_kind to)
{
	struct part part = { 0 };

	vec_for_each(phase, &job->phases) {
		if (phase->kind < from || phase->kind > to)
			continue;
		part.seconds += phase->seconds;
		part.ready_s += phase->ready_cores * phase->seconds;
	}
	return part;
}

static const char *say_length(struct profile *profile, struct part part)
{
	if (part.seconds >= 0.995 * profile->job.seconds)
		return "throughout";
	return profile_textf(profile, "for %s (%s)", words_s(profile, part.seconds),
			     words_share(profile, part.seconds / profile->job.seconds));
}

static const char *say_full(struct profile *profile, struct part full, struct part single)
{
	double cores = profile->cpu.cores, ready = full.ready_s / full.seconds;
	const char *rest = "";

	if (single.seconds >= SOME * profile->job.seconds)
		rest = profile_textf(profile,
				     " They would not shorten %s of serial work and waiting.",
				     words_s(profile, single.seconds));
	if (ready >= QUEUE_FROM * cores)
		return profile_textf(profile,
				     "More cores would help: %s it had %.1f threads ready for its "
				     "%.3g.%s",
				     say_length(profile, full), ready, cores, rest);
	return profile_textf(profile,
			     "More cores help only if it can run more at once: %s it had work for "
			     "its %.3g, and no more.%s",
			     say_length(profile, full), cores, rest);
}

static const char *say_how(const struct batch_job *job)
{
	const struct job_process *top;

	if (job->count < MANY_PROCESSES || !job_longest_steps(job, &top, 1) ||
	    (top->chain_s >= MOST * job->seconds && !(top->brief_cpu_s > top->cpu_s)))
		return "";
	return " If its steps are independent, run more at once, as with make -j8.";
}

static const char *say_worker(struct profile *profile, const struct job_process *worker)
{
	AUTO_FREE char *label = job_process_label(worker, WORKER_COLUMNS);

	return profile_textf(profile,
			     "Meanwhile `%s` computed for %s. perfbpf cannot tell if the wait was "
			     "for that; if it was, --view cpu shows where the time goes.",
			     label, words_s(profile, worker->cpu_s));
}

static const char *say_cores(struct profile *profile)
{
	const struct batch_job *job = &profile->job;
	struct part full = part_of(job, JOB_FULL, JOB_FULL);
	struct part single = part_of(job, JOB_WAITING, JOB_SERIAL);
	struct part others = part_of(job, JOB_WAITING, JOB_PARALLEL);
	const char *help = full.seconds >= SOME * job->seconds ? "help little" : "not help";
	double awake_s = job->chain_split_s[PHASE_RUNNING] + job->chain_split_s[PHASE_RUNNABLE];
	const struct job_process *worker = job_likely_worker(job);

	if (worker)
		return say_worker(profile, worker);
	/* What computes beside a chain that waits can be as quick as it likes. */
	if (awake_s < MUCH * job->seconds)
		return profile_textf(
			profile, "More cores would %s: it was held up by waits %s.%s",
			awake_s >= SOME * job->seconds ? help : "not help",
			say_length(profile, (struct part){ .seconds = job->seconds - awake_s }),
			say_how(job));
	if (full.seconds >= MUCH * job->seconds)
		return say_full(profile, full, single);
	if (single.seconds >= MOST * job->seconds)
		return profile_textf(
			profile, "More cores would %s: %s it had little work for a second one.%s",
			help, say_length(profile, single), say_how(job));
	return profile_textf(profile, "More cores would %s: %s it had work for %.1f of its %.3g.",
			     help, say_length(profile, others), others.ready_s / others.seconds,
			     profile->cpu.cores);
}

static const char *say_shortage(struct profile *profile)
{
	const struct batch_job *job = &profile->job;
	double wanted_s = vec_sum(phase, &job->phases,
				  fmin(phase->ready_cores, profile->cpu.cores) * phase->seconds);
	double got_s = vec_sum(phase, &job->phases, phase->cores * phase->seconds);

	if (!(got_s < SHORT_OF_CPU * wanted_s) ||
	    job->chain_split_s[PHASE_RUNNABLE] < SOME * job->seconds)
		return "";
	return profile_textf(profile,
			     " It got only %s of the CPU time that it could have used, so taking "
			     "other work off its cores would help.",
			     words_share(profile, got_s / wanted_s));
}

void derive_job_cores(struct profile *profile)
{
	profile->job.cores_text = "";
	if (profile->job.phases.len && profile->cpu.cores > 0)
		profile->job.cores_text =
			profile_textf(profile, "%s%s", say_cores(profile), say_shortage(profile));
}
