/*
 * recorder FILE        prints the frames in a recording
 * recorder FILE PID    first makes it, of a process that it stops meanwhile
 */
#include <err.h>
#include <glob.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "collect/stacks/spaces.h"
#include "tests/runtimes/recording.h"

#define MOST_PAGES 32
#define MOST_FRAMES 256

struct live {
	struct recording *recording;
	struct vm *vm;
	struct vm_stack walked;
};

static enum step_outcome step(void *context, const struct frame_state *frame,
			      struct frame_state *caller)
{
	struct live *live = context;
	const struct vm_reader *reader = live->vm->image->runtime->reader;

	return reader->step ? reader->step(live->vm, &live->walked, frame, caller) : STEP_UNKNOWN;
}

/* Unless it has no frames of the language. */
static void add_thread(struct live *live, pid_t tid)
{
	static uint8_t pages[MOST_PAGES][SNAPSHOT_PAGE_BYTES];
	static struct code_location frames[MOST_FRAMES];
	static struct frame_state states[MOST_FRAMES];
	static struct mixed_stack mixed;
	struct user_regs_struct r;
	uint64_t addresses[MOST_PAGES];
	size_t count;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &r) || !vm_prepare(live->vm))
		err(1, "cannot read thread %d", tid);

	const uint64_t base = r.rsp - r.rsp % SNAPSHOT_PAGE_BYTES;
	const int64_t named = live->vm->named_frames;
	struct snapshot snapshot = { EM_X86_64,
				     { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8,
				       r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15, r.rip },
				     .page_addresses = addresses,
				     .pages = pages[0] };

	for (size_t i = 0; i < MOST_PAGES && i == snapshot.page_count; i++) {
		addresses[i] = base + i * SNAPSHOT_PAGE_BYTES;
		snapshot.page_count += read_live_process(&live->vm->memory, addresses[i], pages[i],
							 SNAPSHOT_PAGE_BYTES);
	}
	live->walked = (struct vm_stack){ .cursor = { r.fs_base, r.rsp, r.rbp,
						      .pinned = { r.r14, r.r15 } } };
	vm_walk(live->vm, &live->walked);

	bool whole = unwind(live->vm->code, &snapshot, &(struct unwind_guide){ step, live, states },
			    frames, MOST_FRAMES, &count) == UNWIND_WHOLE;

	vm_mix(live->vm, &live->walked, states, count, whole, &mixed);
	if (live->vm->named_frames == named)
		return;

	struct recorded_thread *thread = vec_push(&live->recording->threads);
	uint64_t used = states[count - 1].registers[states->machine->sp] - base;

	*thread = (struct recorded_thread){ r.fs_base, .whole = whole };
	if (live->vm->image->runtime->reader->step)
		thread->stack_bytes = (used / SNAPSHOT_PAGE_BYTES + 1) * SNAPSHOT_PAGE_BYTES;
	for (size_t i = 0; i < count; i++)
		*vec_push(&thread->natives) = states[i];
}

static void add_labels(void *context, const struct parked_task *task)
{
	const struct live *live = context;
	struct code_table *table = module_code_table(live->vm->image->module);
	struct source_frame frames[MAX_INLINE_DEPTH];

	for (const uint64_t *call = task->calls; call < task->calls + task->count; call++)
		if (table->names(table, *call - 1 - live->vm->bias, frames))
			*vec_push(&live->recording->labels) =
				(struct label){ *call, xasprintf("%s\t%s\t%d", frames->function,
								 frames->file, frames->line) };
}

static void describe(struct recording *recording, const struct vm *vm)
{
	const struct vm_image *image = vm->image;

	recording_init(recording, image->runtime);
	recording->bias = vm->bias;
	recording->image->data_start = image->data_start;
	recording->image->data_end = image->data_end;
	memcpy(recording->image->version, image->version, VERSION_BYTES);
	vec_for_each(symbol, &image->symbols)
		image_add_symbol(recording->image, symbol->name, symbol->address, symbol->size);
	vec_for_each(range, &vm->code->ranges) {
		struct code_location start;

		address_space_locate(vm->code, range->start, &start);
		*vec_push(&recording->code.ranges) =
			(struct code_range){ range->start, range->end, start.address,
					     range->module == image->module
						     ? recording->image->module
					     : range->module ? recording->other
							     : NULL };
	}
}

static void record(const char *path, pid_t pid)
{
	static struct live live;
	struct recording recording;
	struct spaces spaces = { 0 };
	AUTO_FREE char *pattern = xasprintf("/proc/%d/task/*", pid);
	VEC(pid_t) tids = { 0 };
	glob_t tasks;

	if (glob(pattern, 0, NULL, &tasks))
		errx(1, "no process %d", pid);
	for (char **task = tasks.gl_pathv; *task; task++) {
		pid_t tid = (pid_t)strtol(basename(*task), NULL, 10);

		if (!ptrace(PTRACE_SEIZE, tid, NULL, NULL) &&
		    !ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) && waitpid(tid, NULL, __WALL) == tid)
			*vec_push(&tids) = tid;
	}

	struct process_space *process = spaces_process(&spaces, pid);

	process->in_target = true;
	live = (struct live){ &recording, .vm = spaces_vm(&spaces, process) };
	if (!live.vm)
		errx(1, "process %d has no runtime that can be read", pid);
	describe(&recording, live.vm);
	vec_for_each(tid, &tids)
		add_thread(&live, *tid);
	if (live.vm->image->runtime->reader->visit_parked)
		live.vm->image->runtime->reader->visit_parked(live.vm, MOST_FRAMES, add_labels,
							      &live);

	FILE *nowhere = must(fopen("/dev/null", "we"));

	recording.live = pid;
	recording_replay(&recording, nowhere);
	recording_save(&recording, path);
	fclose(nowhere);
	recording_free(&recording);
	spaces_close(&spaces);
	vec_free(&tids);
	globfree(&tasks);
}

int main(int argc, char **argv)
{
	struct recording recording;

	if (argc < 2)
		errx(2, "usage: recorder FILE [PID]");
	if (argc > 2)
		record(argv[1], (pid_t)strtol(argv[2], NULL, 10));
	recording_load(&recording, argv[1]);
	recording_replay(&recording, stdout);
	recording_free(&recording);
	return 0;
}
