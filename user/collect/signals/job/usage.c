#include "collect/signals/job/usage.h"

#include <math.h>
#include <string.h>

#define FIRST_SLOT_S 0.001
#define OTHERS "(others)"

struct program_usage *usage_count(struct usage *usage, const char *program)
{
	struct program_usage *row = vec_find(each, &usage->programs, !strcmp(each->name, program));

	if (!row && usage->programs.len == USAGE_PROGRAMS)
		row = &usage->programs.items[USAGE_PROGRAMS - 1];
	if (!row) {
		row = vec_push(&usage->programs);
		row->name = xstrdup(usage->programs.len == USAGE_PROGRAMS ? OTHERS : program);
	}
	row->count++;
	return row;
}

static void merge_pairs(double slots[USAGE_SLOTS])
{
	for (size_t i = 0; i < USAGE_SLOTS; i++)
		slots[i] = i < USAGE_SLOTS / 2 ? slots[2 * i] + slots[2 * i + 1] : 0;
}

void usage_add(struct usage *usage, struct program_usage *program, double from_s, double to_s,
	       double cpu_s, double runnable_s)
{
	usage->slot_s = usage->slot_s ?: FIRST_SLOT_S;
	while (to_s / usage->slot_s >= USAGE_SLOTS) {
		usage->slot_s *= 2;
		merge_pairs(usage->runnable_s);
		vec_for_each(each, &usage->programs)
			merge_pairs(each->cpu_s);
	}

	double from = fmin(from_s, to_s) / usage->slot_s, to = to_s / usage->slot_s;

	for (int slot = (int)from; slot <= (int)to; slot++) {
		double share =
			to > from ? (fmin(to, slot + 1) - fmax(from, slot)) / (to - from) : 1;

		program->cpu_s[slot] += share * cpu_s;
		usage->runnable_s[slot] += share * runnable_s;
	}
}

COMPARISON(most_cpu_first, struct job_program,
	   DESCENDING(a->cpu_s, b->cpu_s) ?: strcmp(a->name, b->name))

/* It takes in the slots from `first` up to `end`. */
static void fill_slot(const struct usage *usage, int first, int end, struct job_slot *slot,
		      struct profile *profile)
{
	const char *top = "";

	for (int i = first; i < end; i++)
		slot->runnable_s += usage->runnable_s[i];
	vec_for_each(program, &usage->programs) {
		double cpu_s = 0;

		for (int i = first; i < end; i++)
			cpu_s += program->cpu_s[i];
		slot->cpu_s += cpu_s;
		if (cpu_s > slot->program_cpu_s) {
			slot->program_cpu_s = cpu_s;
			top = program->name;
		}
	}
	slot->program = profile_text(profile, top);
}

void usage_report(const struct usage *usage, struct profile *profile)
{
	struct batch_job *job = &profile->job;
	/* The last takes in what is left over, since a sliver's figures would be noise. */
	int slots = (int)fmax(fmin(job->seconds / usage->slot_s, USAGE_SLOTS), 1);

	vec_for_each(program, &usage->programs) {
		struct job_program *row = vec_push(&job->programs);

		*row = (struct job_program){ profile_text(profile, program->name),
					     .count = program->count };
		for (int i = 0; i < USAGE_SLOTS; i++)
			row->cpu_s += program->cpu_s[i];
	}
	vec_sort(&job->programs, most_cpu_first);
	for (int i = 0; i < slots; i++) {
		struct job_slot *slot = vec_push(&job->slots);
		bool is_last = i + 1 == slots;

		slot->start_s = i * usage->slot_s;
		slot->seconds = is_last ? job->seconds - slot->start_s : usage->slot_s;
		fill_slot(usage, i, is_last ? USAGE_SLOTS : i + 1, slot, profile);
	}
}

void usage_free(struct usage *usage)
{
	vec_for_each(program, &usage->programs)
		free(program->name);
	vec_free(&usage->programs);
}
