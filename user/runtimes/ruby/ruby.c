/* CRuby. bpf/vm/ruby.h lists its frames. */
#include <string.h>

#include "binary/elf/function_starts.h"
#include "runtimes/ruby/objects.h"
#include "runtimes/runtime.h"
#include "runtimes/vm/cache.h"

#define STATIC_TLS_BYTES 4096U /* below the thread pointer, read at a time */
#define STATIC_TLS_PARTS 8
#define FARTHEST_SHIFT_BYTES 32
#define MOST_TRIES 500

/* The rank of a position among those that begin an entry of the line table. */
#define NEAR_POSITIONS 54
#define NEAR_PER_WORD 9
#define NEAR_RANK_BITS 7
#define BLOCK_POSITIONS 512
#define WORD_RANK_BITS 9

struct rank_block {
	uint32_t rank, padding;
	uint64_t word_ranks, bits[BLOCK_POSITIONS / 64];
};

static const struct release {
	const char *version;
	struct ruby_layout at;
} releases[] = {
#include "runtimes/ruby/releases.h"
};

struct place_key {
	uint64_t words[3], position;
};

struct ruby {
	uint64_t names;
	int tries;
	struct cache places;
};

static bool read_image(struct vm_image *image)
{
	const struct vm_symbol *version;

	if (!image_add_exports(image, (const char *const[]){ "ruby_version", NULL }))
		return false;
	version = image->symbols.items;
	if (version->size < VERSION_BYTES)
		elf_file_read(image->module->file, version->address, version->size, PF_R,
			      image->version);
	return true;
}

static enum vm_status attach(struct vm *vm)
{
	const struct release *release =
		array_find(each, releases, vm_is_release(vm, each->version));
	struct ruby *ruby = vm->state;

	if (!release)
		return VM_UNSUPPORTED;
	if (!memory_get(&vm->memory, vm->bias + vm->image->data_start, &(uint8_t){ 0 }, 1))
		return VM_STARTING;
	vm->config.ruby = release->at;
	vm->config.walker = WALKER_RUBY;
	ruby->places = CACHE(struct place_key, struct vm_name, NULL);
	return VM_READY;
}

static void detach(struct vm *vm)
{
	cache_free(&((struct ruby *)vm->state)->places);
}

/* 0 unless the context and a thread point at each other. */
static uint64_t thread_of(struct vm *vm, uint64_t context)
{
	const struct ruby_layout *at = &vm->config.ruby;
	uint64_t thread = context % sizeof(uint64_t)
				  ? 0
				  : memory_word(&vm->memory, context + at->context_thread);

	return thread && memory_word(&vm->memory, thread + at->thread_context) == context &&
			       memory_word(&vm->memory, context + at->context_frame) -
					       memory_word(&vm->memory,
							   context + at->context_stack) <
				       memory_word(&vm->memory, context + at->context_stack_words) *
					       sizeof(uint64_t)
		       ? thread
		       : 0;
}

/* Patch releases move a thread's later members, all together. */
static bool follow_shift(struct vm *vm, uint64_t thread)
{
	struct ruby_layout *at = &vm->config.ruby;

	for (int shift = 0; shift <= FARTHEST_SHIFT_BYTES;
	     shift = shift < 0 ? -shift : -shift - 8) {
		if (memory_word(&vm->memory, thread + at->thread_result + shift) != at->undefined)
			continue;
		at->thread_status += shift;
		at->thread_blocking += shift;
		at->thread_mutex += shift;
		at->thread_result += shift;
		return true;
	}
	return false;
}

/* A stripped Ruby does not export its thread-local context, so that is searched for. */
static void learn(struct vm *vm, const struct vm_cursor *thread)
{
	struct ruby *ruby = vm->state;
	uint64_t words[STATIC_TLS_BYTES / sizeof(uint64_t)], end = thread->thread_pointer;

	for (int part = 0; part < STATIC_TLS_PARTS; part++) {
		uint64_t start = (end - 1) & -(uint64_t)STATIC_TLS_BYTES;

		if (!memory_get(&vm->memory, start, words, end - start))
			break;
		for (size_t i = (end - start) / sizeof(uint64_t); i--;) {
			uint64_t owner = words[i] ? thread_of(vm, words[i]) : 0;

			if (owner && follow_shift(vm, owner)) {
				vm->config.root =
					start + i * sizeof(uint64_t) - thread->thread_pointer;
				return;
			}
		}
		end = start;
	}
	if (++ruby->tries == MOST_TRIES) {
		vm->why_not = "none of its threads shows where its frames are";
		vm->status = VM_UNSUPPORTED;
	}
}

static uint64_t rank_of(struct vm *vm, uint64_t ranks, uint64_t position)
{
	struct rank_block block;

	if (position < NEAR_POSITIONS)
		return memory_word(&vm->memory,
				   ranks + position / NEAR_PER_WORD * sizeof(uint64_t)) >>
			       position % NEAR_PER_WORD * NEAR_RANK_BITS &
		       ((1U << NEAR_RANK_BITS) - 1);
	position -= NEAR_POSITIONS;
	memory_get(&vm->memory,
		   ranks + NEAR_POSITIONS / NEAR_PER_WORD * sizeof(uint64_t) +
			   position / BLOCK_POSITIONS * sizeof(block),
		   &block, sizeof(block));

	uint64_t word = position % BLOCK_POSITIONS / 64;
	uint64_t before = word ? block.word_ranks >> (word - 1) * WORD_RANK_BITS &
					  ((1U << WORD_RANK_BITS) - 1)
			       : 0;

	return block.rank + before + __builtin_popcountll(block.bits[word] << (63 - position % 64));
}

/* A frame's position is past the instruction that runs. */
static int32_t line_at(struct vm *vm, uint64_t body, uint64_t position)
{
	const struct ruby_layout *at = &vm->config.ruby;
	uint64_t count = memory_u32(&vm->memory, body + at->body_info_count);
	uint64_t rank = count > 1 ? rank_of(vm, memory_word(&vm->memory, body + at->body_ranks),
					    position - (position > 0))
				  : count;
	uint64_t infos = memory_word(&vm->memory, body + at->body_infos);

	if (!rank || rank > count)
		return 0;

	int32_t line = (int32_t)memory_u32(&vm->memory,
					   infos + (rank - 1) * at->info_bytes + at->info_line);

	return line > 0 ? line : 0;
}

/* An instruction is the address of its handler, so any shows which function is the loop. */
static void find_loop(struct vm *vm, uint64_t code)
{
	uint64_t handler = memory_word(&vm->memory, code) - vm->bias;

	if (vm->image->module->file &&
	    function_bounds(vm->image->module->file, handler, &vm->interpreter_start,
			    &vm->interpreter_bytes))
		vm->interpreter_start += vm->bias;
}

static bool read_place(struct vm *vm, const struct vm_frame *frame, struct vm_name *name)
{
	const struct ruby_layout *at = &vm->config.ruby;
	struct ruby *ruby = vm->state;
	uint64_t body = frame->words[0], path = memory_word(&vm->memory, body + at->body_path);

	if (!body) {
		ruby->names = ruby->names ?: ruby_find_names(vm) ?: UINT64_MAX;
		name->function = ruby_name_of_id(vm, ruby->names, frame->words[2]);
		return name->function;
	}
	if (memory_word(&vm->memory, body + at->body_code) != frame->words[1] ||
	    frame->position > memory_u32(&vm->memory, body + at->body_words))
		return false;
	name->function = ruby_text(vm, memory_word(&vm->memory, body + at->body_label));
	/* A pair has the path as it was given, and then the real one. */
	name->file = ruby_text(vm, path)
			     ?: ruby_text(vm, ruby_element(vm, path, 1))
			     ?: ruby_text(vm, ruby_element(vm, path, 0));
	name->line = line_at(vm, body, frame->position);
	return name->function && name->file;
}

static struct vm_name name_frame(struct vm *vm, const struct vm_frame *frame)
{
	struct ruby *ruby = vm->state;
	const struct place_key key = { { frame->words[0], frame->words[1], frame->words[2] },
				       frame->position };
	const struct vm_name *known = cache_find(&ruby->places, &key);
	struct vm_name name = { 0 };

	if (known)
		return *known;
	if (!frame->words[1] && !frame->words[2])
		return name;
	if (!read_place(vm, frame, &name))
		return vm_unknown(vm);
	cache_add(&ruby->places, &key, &name, 0);
	return name;
}

static void begin_stack(struct vm *vm, const struct vm_stack *walked)
{
	for (size_t i = 0; !vm->interpreter_bytes && i < walked->count && i < VM_FRAMES; i++)
		if (walked->frames[i].words[1])
			find_loop(vm, walked->frames[i].words[1]);
}

static const struct vm_reader reader = {
	.library = "ruby",
	.read_image = read_image,
	.state_size = sizeof(struct ruby),
	.attach = attach,
	.detach = detach,
	.learn = learn,
	.begin_stack = begin_stack,
	.name_frame = name_frame,
	.may_compile = true,
};

const struct runtime ruby_runtime = {
	.name = "Ruby",
	.reader = &reader,
	.title = "Ruby",
	.versions = "3.1 to 4.0",
	.language = LANGUAGE_RUBY,
	/* A condition variable waits by calling its mutex's `sleep`. */
	.waits = { .rules = CONSTRUCT_RULES({ "sleep", "", CONSTRUCT_SLEEP },
					    { "wait*", "", CONSTRUCT_CONDITION },
					    { "pop", NULL, CONSTRUCT_CONDITION },
					    { "join", "", CONSTRUCT_CONDITION },
					    { "value", "", CONSTRUCT_CONDITION }),
		   .depth = 2 },
	.program = "ruby",
	.perf_map_advice = "Start it with --yjit-perf.",
	.allocation_wrappers = NAMES("ruby_xmalloc*", "ruby_xcalloc", "ruby_xrealloc*"),
};
