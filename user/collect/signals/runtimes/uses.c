#include "collect/signals/runtimes/uses.h"

#include <math.h>

#include "runtimes/runtimes.h"

#define MOST_NOTES 2

static const char *why_not(struct profile *profile, const struct vm_outcome *outcome)
{
	if (outcome->status == VM_UNSUPPORTED)
		return outcome->why_not
			       ?: profile_textf(profile, "perfbpf knows versions %s",
						outcome->image->runtime->versions);
	return outcome->unknown_frames > outcome->named_frames ? "its memory makes no sense" : NULL;
}

struct runtime_use *runtime_use_of(struct profile *profile, const struct vm_outcome *outcome)
{
	const char *version = profile_text(profile, outcome->version);

	return vec_find(use, &profile->runtimes,
			use->language == outcome->image->runtime->language &&
				use->version == version);
}

static void add_outcome(struct profile *profile, const struct vm_outcome *outcome)
{
	const struct runtime *runtime = outcome->image->runtime;
	struct runtime_use *use = runtime_use_of(profile, outcome);
	const char *reason = why_not(profile, outcome);

	/* It called exec, or ended, before it had set itself up. */
	if (outcome->status == VM_STARTING)
		return;
	if (!use)
		*(use = vec_push(&profile->runtimes)) = (struct runtime_use){
			.name = runtime->title,
			.version = profile_text(profile, outcome->version),
			.language = runtime->language,
			.pauses = UNKNOWN_COUNT,
			.pause_ms = NAN,
		};
	use->processes++;
	use->named |= !reason;
	use->why_not = use->named ? NULL : profile_text(profile, reason);
	vec_for_each(process, &profile->processes)
		if (process->pid == outcome->pid)
			process->language = runtime->language;
}

static void explain(struct profile *profile, const struct runtime_use *use)
{
	const struct runtime *runtime = runtime_of_language(use->language);
	bool has_jit = runtime->reader->name_code;

	profile_note(profile, "The %s of %s%s%s cannot be read: %s.%s%s",
		     runtime->reader->visit_parked ? "parked goroutines" : "frames", use->name,
		     *use->version ? " " : "", use->version, use->why_not,
		     has_jit ? " A perf map names them instead. " : "",
		     has_jit ? runtime->perf_map_advice : "");
}

COMPARISON(most_processes_first, struct runtime_use, DESCENDING(a->processes, b->processes))

void runtime_uses_report(const struct spaces *spaces, struct profile *profile)
{
	int notes = 0;

	vec_for_each(outcome, &spaces->vms.ended)
		add_outcome(profile, outcome);
	for (const struct process_space *process = spaces->processes; process;
	     process = process->hh.next) {
		if (!process->runtime.vm)
			continue;

		struct vm_outcome outcome = process_vm_outcome(process->runtime.vm);

		add_outcome(profile, &outcome);
	}
	vec_sort(&profile->runtimes, most_processes_first);
	vec_for_each(use, &profile->runtimes)
		if (!use->named && notes++ < MOST_NOTES)
			explain(profile, use);
}
