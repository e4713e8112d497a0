/* Puts a runtime's frames among the native ones, each in place of the frame that runs it. */
#include <string.h>
#include <sys/param.h>

#include "runtimes/vms.h"

struct mixer {
	struct vm *vm;
	const struct vm_reader *reader;
	const struct vm_stack *walked;
	const struct frame_state *natives;
	size_t native_count, next_native;
	struct mixed_stack *mixed;
	size_t named, unknown;
};

static void add(struct mixer *mixer, struct mixed_frame frame)
{
	struct mixed_stack *mixed = mixer->mixed;

	if (mixed->count < MOST_MIXED_FRAMES)
		mixed->frames[mixed->count++] = frame;
	else
		mixed->cut = true;
}

static void add_name(struct mixer *mixer, struct vm_name name)
{
	if (!name.function)
		return;
	++*(strcmp(name.function, UNKNOWN_FUNCTION) ? &mixer->named : &mixer->unknown);
	add(mixer, (struct mixed_frame){ .name = name });
}

static void add_natives_until(struct mixer *mixer, size_t end)
{
	for (; mixer->next_native < end; mixer->next_native++)
		add(mixer, (struct mixed_frame){ .native = mixer->next_native });
}

static void mix_compiled(struct mixer *mixer)
{
	struct vm_name names[MAX_INLINE_DEPTH];

	while (mixer->next_native < mixer->native_count) {
		size_t count = mixer->reader->name_code(mixer->vm, mixer->walked,
							&mixer->natives[mixer->next_native], names);

		for (size_t i = 0; i < count; i++)
			add_name(mixer, names[i]);
		if (count)
			mixer->next_native++;
		else
			add_natives_until(mixer, mixer->next_native + 1);
	}
}

static bool is_loop(const struct mixer *mixer, size_t index)
{
	const struct frame_state *frame = &mixer->natives[index];
	uint64_t pc = frame->registers[frame->machine->pc] - !frame->interrupted;

	return pc - mixer->vm->interpreter_start < mixer->vm->interpreter_bytes;
}

/* native_count if there is none. */
static size_t next_loop(const struct mixer *mixer, size_t from)
{
	while (from < mixer->native_count && !is_loop(mixer, from))
		from++;
	return from;
}

/* The native frame that has this address among its variables, or native_count. */
static size_t frame_around(const struct mixer *mixer, uint64_t address)
{
	uint64_t sp, caller_sp;

	for (size_t i = mixer->next_native; i + 1 < mixer->native_count; i++) {
		const struct frame_state *frame = &mixer->natives[i];

		if (frame_register(frame, frame->machine->sp, &sp) == STEP_FOUND &&
		    frame_register(frame + 1, frame->machine->sp, &caller_sp) == STEP_FOUND &&
		    sp <= address && address < caller_sp)
			return i;
	}
	return mixer->native_count;
}

/*
 * A loop that is being entered or left has no frames yet, and one that runs in a cold part of its
 * function is not recognized. Both are most likely the innermost, so whole stacks are matched from
 * the outside. Returns how many more loops there are than groups.
 */
static ssize_t spare_loops(const struct mixer *mixer, size_t count)
{
	ssize_t spare = 0;

	for (size_t i = 0; i < mixer->native_count; i++)
		spare += is_loop(mixer, i);
	for (size_t i = 0; i < count; i++)
		spare -= mixer->walked->frames[i].ends_group;
	return spare;
}

/*
 * Leaves out the compiled code that runs `inner`, so that its time is that function's own. Returns
 * whether there was any.
 */
static bool add_natives_under(struct mixer *mixer, size_t end, const struct vm_name *inner)
{
	bool may_be_compiled = mixer->reader->may_compile && inner->file && *inner->file;
	bool is_compiled = false;
	struct code_location code;

	while (mixer->next_native < end) {
		const struct frame_state *frame = &mixer->natives[mixer->next_native];

		if (may_be_compiled &&
		    address_space_locate(mixer->vm->code, frame->registers[frame->machine->pc],
					 &code) &&
		    !code.module) {
			is_compiled = true;
			mixer->next_native++;
		} else {
			add_natives_until(mixer, mixer->next_native + 1);
		}
	}
	return is_compiled;
}

static void mix_interpreted(struct mixer *mixer, bool whole)
{
	const struct vm_stack *walked = mixer->walked;
	size_t count = MIN(walked->count, VM_FRAMES), from = 0;
	ssize_t spare = whole && !walked->cursor.next ? spare_loops(mixer, count) : 0;
	bool has_anchors = mixer->vm->config.walker == WALKER_PYTHON;

	for (; spare > 0; spare--)
		from = next_loop(mixer, from) + 1;
	for (size_t first = 0, last; first < count; first = last + 1) {
		for (last = first; last + 1 < count && !walked->frames[last].ends_group;)
			last++;

		uint64_t anchor = has_anchors ? walked->frames[last].words[2] : 0;
		size_t loop = anchor ? frame_around(mixer, anchor)
				     : next_loop(mixer, MAX(from, mixer->next_native));

		struct vm_name inner = mixer->reader->name_frame(mixer->vm, &walked->frames[first]);

		/* Without a loop of its own a group follows the one before, or all natives. */
		if ((loop < mixer->native_count || !first) &&
		    add_natives_under(mixer, MIN(loop, mixer->native_count), &inner) && !first)
			inner.line = 0;
		if (loop < mixer->native_count && (anchor || spare++ >= 0))
			mixer->next_native++;
		add_name(mixer, inner);
		for (size_t i = first + 1; i <= last; i++)
			add_name(mixer, mixer->reader->name_frame(mixer->vm, &walked->frames[i]));
	}
	if (walked->cursor.next) {
		/* The native frames that follow belong to calls that were not reached. */
		mixer->mixed->cut = true;
		mixer->next_native = mixer->native_count;
	}
}

void vm_mix(struct vm *vm, const struct vm_stack *walked, const struct frame_state *natives,
	    size_t count, bool whole, struct mixed_stack *mixed)
{
	struct mixer mixer = { vm,     vm->image->runtime->reader,
			       walked, natives,
			       count,  .mixed = mixed };

	mixed->count = mixed->cut = 0;
	if (mixer.reader->begin_stack && walked)
		mixer.reader->begin_stack(vm, walked);
	if (mixer.reader->name_code)
		mix_compiled(&mixer);
	else if (mixer.reader->name_frame && walked)
		mix_interpreted(&mixer, whole);
	vm->named_frames += (int64_t)mixer.named;
	vm->unknown_frames += (int64_t)mixer.unknown;
	if (!mixer.named)
		mixer.next_native = mixed->count = mixed->cut = 0;
	add_natives_until(&mixer, count);
}
