#include "collect/features/runtimes.h"

#include "collect/stacks/spaces.h"
#include "runtimes/runtimes.h"

static void recognize(struct feature_report *report, struct spaces *spaces, pid_t pid)
{
	struct process_space *process = spaces_process(spaces, pid);
	struct recognized *row = vec_push(&report->processes);

	process->in_target = true;
	row->pid = pid;
	row->readable = spaces_vm(spaces, process);

	const struct vm *vm = process->runtime.vm;

	if (!vm) {
		row->why_not = process->code.ranges.len
				       ? "it has none that perfbpf knows"
				       : "there is no such process, or it is closed to perfbpf";
		return;
	}
	row->runtime = vm->image->runtime->title;
	snprintf(row->version, sizeof(row->version), "%s", vm->version);
	if (!row->readable)
		row->why_not = vm->why_not
				       ?: vm->status == VM_STARTING
					  ? "it has not started yet"
					  : "perfbpf does not know this version";
}

void features_list_runtimes(struct feature_report *report, const pid_list *pids)
{
	struct spaces spaces = { 0 };

	runtimes_for_each(runtime)
		if (runtime->reader)
			*vec_push(&report->runtimes) =
				(struct known_runtime){ runtime->title, runtime->versions,
							runtime_is_readable(runtime) };
	vec_for_each(pid, pids)
		recognize(report, &spaces, *pid);
	spaces_close(&spaces);
}
