/* Joins a job's slots into phases, the two most alike first, until all that are left differ. */
#include "analyze/job/job.h"

#include <math.h>
#include <string.h>

#define MOST_PHASES 8
#define MOST_SLOTS 256
#define KINDS 16 /* of programs: those with most CPU time, and the rest as one */
/* As between one core and two, for a fortieth of the job. */
#define LEAST_DIFFERENCE 0.008
#define PROGRAMS_WEIGHT 0.15
#define FEW_CORES 0.5
#define SEVERAL_CORES 1.3

struct stretch {
	double start_s, seconds;
	double cpu_s, runnable_s;
	double by_program_s[KINDS];
};

typedef VEC(struct stretch) stretch_list;

static double ready_cores(const struct stretch *stretch)
{
	return (stretch->cpu_s + stretch->runnable_s) / stretch->seconds;
}

/* By what it was ready to use, which other work on the machine does not change. */
static double level_of(const struct profile *profile, const struct stretch *stretch)
{
	return log2(1 + fmin(ready_cores(stretch), fmax(profile->cpu.cores, 2)));
}

static double share_of(const struct stretch *stretch, size_t kind)
{
	return stretch->by_program_s[kind] / fmax(stretch->cpu_s, FEW_CORES * stretch->seconds / 2);
}

/* Ward's criterion: what joining the two would add to the variance within phases. */
static double difference(const struct profile *profile, const struct stretch *a,
			 const struct stretch *b)
{
	double distance = pow(level_of(profile, a) - level_of(profile, b), 2);

	for (size_t kind = 0; kind < KINDS; kind++)
		distance += PROGRAMS_WEIGHT * pow(share_of(a, kind) - share_of(b, kind), 2);
	return distance * a->seconds * b->seconds / (a->seconds + b->seconds) /
	       profile->job.seconds;
}

static bool join_most_alike(const struct profile *profile, stretch_list *all)
{
	struct stretch *first = NULL;
	double least = all->len > MOST_PHASES ? INFINITY : LEAST_DIFFERENCE;

	for (size_t i = 0; i + 1 < all->len; i++) {
		double each = difference(profile, &all->items[i], &all->items[i + 1]);

		if (each < least) {
			least = each;
			first = &all->items[i];
		}
	}
	if (!first)
		return false;
	first->seconds += first[1].seconds;
	first->cpu_s += first[1].cpu_s;
	first->runnable_s += first[1].runnable_s;
	for (size_t kind = 0; kind < KINDS; kind++)
		first->by_program_s[kind] += first[1].by_program_s[kind];
	all->len--;
	memmove(first + 1, first + 2, (size_t)(all->items + all->len - first - 1) * sizeof(*first));
	return true;
}

static struct stretch stretch_of(const struct batch_job *job, const struct job_slot *slot)
{
	struct stretch stretch = { slot->start_s, slot->seconds, slot->cpu_s,
				   .runnable_s = slot->runnable_s };
	size_t kind = 0;

	while (kind < KINDS - 1 && kind < job->programs.len &&
	       !text_is(job->programs.items[kind].name, slot->program))
		kind++;
	stretch.by_program_s[kind] = slot->program_cpu_s;
	return stretch;
}

static enum job_phase_kind kind_of(const struct profile *profile, double ready)
{
	/* Under a quota, one thread can be more than it has room for. */
	if (ready < SEVERAL_CORES * fmin(profile->cpu.cores, 1))
		return ready < FEW_CORES * fmin(profile->cpu.cores, 1) ? JOB_WAITING : JOB_SERIAL;
	return ready < FULL_UTILIZATION * profile->cpu.cores ? JOB_PARALLEL : JOB_FULL;
}

static bool lies_in(const struct job_slot *slot, const struct job_phase *phase)
{
	double middle_s = slot->start_s + slot->seconds / 2;

	return middle_s >= phase->start_s && middle_s < phase->start_s + phase->seconds;
}

static void name_program(const struct batch_job *job, struct job_phase *phase)
{
	double most_s = 0;

	vec_for_each(program, &job->programs) {
		double cpu_s = vec_sum(slot, &job->slots,
				       lies_in(slot, phase) && text_is(slot->program, program->name)
					       ? slot->program_cpu_s
					       : 0);

		if (cpu_s > most_s) {
			most_s = cpu_s;
			phase->program = program->name;
		}
	}
}

static void name_process(const struct batch_job *job, struct job_phase *phase)
{
	AUTO_FREE double *shares = xcalloc(job->processes.len + 1, sizeof(*shares));

	phase->process = NO_JOB_PROCESS;
	vec_for_each(step, &job->chain) {
		double inside_s =
			fmin(step->start_s + step->seconds, phase->start_s + phase->seconds) -
			fmax(step->start_s, phase->start_s);

		shares[step->process] += fmax(inside_s, 0) / phase->seconds;
		if (shares[step->process] > phase->process_share) {
			phase->process_share = fmin(shares[step->process], 1);
			phase->process = step->process;
		}
	}
}

void derive_job_phases(struct profile *profile)
{
	struct batch_job *job = &profile->job;
	AUTO_VEC stretch_list stretches = { 0 };

	vec_free(&job->phases);
	vec_for_each(slot, &job->slots)
		if (slot->seconds > 0 && stretches.len < MOST_SLOTS)
			*vec_push(&stretches) = stretch_of(job, slot);
	while (join_most_alike(profile, &stretches))
		;
	vec_for_each(stretch, &stretches) {
		struct job_phase *phase = vec_push(&job->phases);

		*phase =
			(struct job_phase){ stretch->start_s, stretch->seconds,
					    stretch->cpu_s / stretch->seconds, ready_cores(stretch),
					    .kind = kind_of(profile, ready_cores(stretch)) };
		name_program(job, phase);
		name_process(job, phase);
	}
}
