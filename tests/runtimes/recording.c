#include "tests/runtimes/recording.h"

#include <string.h>
#include <sys/param.h>

#include "runtimes/runtimes.h"

#define MOST_BLOCKS 100000
#define MOST_GOROUTINES 64
#define R14 14
#define R15 15

struct replay {
	struct recording *recording;
	struct vm *vm;
	FILE *out;
};

void recording_init(struct recording *recording, const struct runtime *runtime)
{
	*recording = (struct recording){
		.image = xcalloc(1, sizeof(struct vm_image)),
		.other = module_create("other", NULL, -1, &runtime_hooks),
		.addresses = KEY_TABLE(uint64_t, MOST_BLOCKS),
	};
	recording->image->runtime = runtime;
	recording->image->module = module_create("runtime", NULL, -1, &runtime_hooks);
}

static const struct block *block_at(struct recording *recording, uint64_t address)
{
	const struct vm_memory live = { .pid = recording->live };
	uint32_t index = key_table_find(&recording->addresses, &address);
	struct block block;

	if (index != NO_INDEX)
		return &recording->blocks.items[index];
	if (!live.pid || !read_live_process(&live, address, &block, sizeof(block)) ||
	    key_table_add(&recording->addresses, &address) == NO_INDEX)
		return NULL;
	return memcpy(vec_push(&recording->blocks), &block, sizeof(block));
}

static bool read_recorded(const struct vm_memory *memory, uint64_t address, void *to, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % BLOCK_BYTES;
		const struct block *block = block_at(memory->recording, address + done - offset);

		if (!block)
			return false;
		part = MIN(size - done, BLOCK_BYTES - offset);
		memcpy((char *)to + done, block->bytes + offset, part);
	}
	return true;
}

/* The runtime's own rules unwind its frames anew. The others are as they were recorded. */
static void step_again(struct vm *vm, const struct vm_stack *walked, struct frame_state *natives,
		       size_t count)
{
	const struct vm_reader *reader = vm->image->runtime->reader;
	struct frame_state caller;

	for (size_t i = 0; reader->step && i + 1 < count; i++)
		if (reader->step(vm, walked, &natives[i], &caller) == STEP_FOUND)
			natives[i + 1] = caller;
}

static void replay_thread(const struct replay *replay, const struct recorded_thread *thread)
{
	static struct vm_stack walked;
	static struct mixed_stack mixed;
	const struct frame_state *top = thread->natives.items;
	const uint64_t sp = top->registers[top->machine->sp];
	const uint64_t base = sp - sp % SNAPSHOT_PAGE_BYTES;
	const size_t count = thread->natives.len, pages = thread->stack_bytes / SNAPSHOT_PAGE_BYTES;
	AUTO_FREE uint8_t *stack = xcalloc(pages + 1, SNAPSHOT_PAGE_BYTES);
	AUTO_FREE uint64_t *addresses = xcalloc(pages + 1, sizeof(uint64_t));
	AUTO_FREE struct frame_state *natives = xcalloc(count, sizeof(*natives));
	struct snapshot snapshot = { .machine = EM_X86_64,
				     .page_count = pages,
				     .page_addresses = addresses,
				     .pages = stack };

	if (!vm_prepare(replay->vm))
		return;
	memory_get(&replay->vm->memory, base, stack, thread->stack_bytes);
	memcpy(snapshot.registers, top->registers, sizeof(snapshot.registers));
	for (size_t i = 0; i < pages; i++)
		addresses[i] = base + i * SNAPSHOT_PAGE_BYTES;
	for (size_t i = 0; i < count; i++) {
		natives[i] = thread->natives.items[i];
		natives[i].snapshot = &snapshot;
	}
	walked = (struct vm_stack){
		.cursor = { thread->thread_pointer, sp, top->registers[top->machine->fp],
			    .pinned = { top->registers[R14], top->registers[R15] } }
	};
	vm_walk(replay->vm, &walked);
	vm_wait_of(replay->vm, &walked);
	step_again(replay->vm, &walked, natives, count);
	vm_mix(replay->vm, &walked, natives, count, thread->whole, &mixed);
	for (size_t i = 0; i < mixed.count; i++) {
		const struct vm_name *name = &mixed.frames[i].name;

		if (name->function)
			fprintf(replay->out, "%s\t%s\t%d\n", name->function, name->file ?: "",
				name->line);
	}
	fputc('\n', replay->out);
}

static void print_goroutine(void *context, const struct parked_task *task)
{
	const struct replay *replay = context;

	for (size_t i = 0; i < task->count; i++) {
		const struct label *label =
			vec_find(each, &replay->recording->labels, each->address == task->calls[i]);

		if (label)
			fprintf(replay->out, "%s\n", label->text);
	}
	fputc('\n', replay->out);
}

void recording_replay(struct recording *recording, FILE *out)
{
	const struct vm_reader *reader = recording->image->runtime->reader;
	const struct vm_memory memory = { .read = read_recorded, .recording = recording };
	struct texts texts = { 0 };
	struct vm *vm =
		vm_create(recording->image, recording->bias, &recording->code, memory, &texts);
	struct replay replay = { recording, vm, out };
	int64_t pauses;
	double seconds;

	vec_for_each(thread, &recording->threads)
		replay_thread(&replay, thread);
	if (vm_prepare(vm) && reader->visit_parked)
		reader->visit_parked(vm, MOST_GOROUTINES, print_goroutine, &replay);
	if (vm_prepare(vm) && reader->read_pauses)
		reader->read_pauses(vm, &pauses, &seconds);
	vm_free(vm);
	texts_free(&texts);
}

void recording_free(struct recording *recording)
{
	vec_for_each(thread, &recording->threads)
		vec_free(&thread->natives);
	vec_for_each(label, &recording->labels)
		free(label->text);
	vec_free(&recording->threads);
	vec_free(&recording->labels);
	vec_free(&recording->blocks);
	key_table_free(&recording->addresses);
	address_space_free(&recording->code);
	module_free(recording->other);
	module_free(recording->image->module);
	image_free(recording->image);
}
