#include "runtimes/vms.h"

#include <string.h>

#include "bpf/vm/walkers.h"
#include "runtimes/runtimes.h"

/* About 20 ms, which only the first stacks of a large program come near. */
#define BUDGET 400000
#define MOST_OVERRUNS 20

static bool is_program(const struct elf_file *file)
{
	GElf_Phdr segment;

	for (int i = 0; i < file->header.e_phnum && gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_INTERP)
			return true;
	return file->header.e_type == ET_EXEC;
}

static void *read_image(struct module *module)
{
	struct vm_image *image = xcalloc(1, sizeof(*image));
	bool program = is_program(module->file);

	image->module = module;
	vec_for_each(segment, &module->file->segments) {
		if (segment->p_flags & PF_W) {
			image->data_start = segment->p_vaddr;
			image->data_end = segment->p_vaddr + segment->p_memsz;
		}
	}
	runtimes_for_each(runtime) {
		const struct vm_reader *reader = runtime->reader;

		image->runtime = runtime;
		if (reader && gelf_getclass(module->file->elf) == ELFCLASS64 &&
		    (program ||
		     (reader->library && strstr(basename(module->path), reader->library))) &&
		    reader->read_image(image))
			return image;
	}
	image_free(image);
	return NULL;
}

static void free_image(void *image)
{
	image_free(image);
}

const struct vm_image *module_vm_image(struct module *module)
{
	return module_part(module, read_image, free_image);
}

static const struct vm_reader *reader_of(const struct vm *vm)
{
	return vm->image->runtime->reader;
}

struct vm *vm_create(const struct vm_image *image, uint64_t bias, const struct address_space *code,
		     struct vm_memory memory, struct texts *texts)
{
	struct vm *vm = xcalloc(1, sizeof(*vm));

	*vm = (struct vm){
		.image = image, .bias = bias, .code = code, .memory = memory, .texts = texts
	};
	vm->state = xcalloc(1, reader_of(vm)->state_size + 1);
	memcpy(vm->version, image->version, VERSION_BYTES);
	return vm;
}

bool vm_prepare(struct vm *vm)
{
	if (vm->memory.budget < 0 && ++vm->overruns == MOST_OVERRUNS) {
		vm->why_not = "its memory makes no sense";
		vm->status = VM_UNSUPPORTED;
	}
	vm->memory.budget = BUDGET;
	if (vm->status != VM_STARTING)
		return vm->status == VM_READY;
	if (!runtime_is_readable(vm->image->runtime)) {
		vm->why_not = "perfbpf reads them only on x86-64";
		vm->status = VM_UNSUPPORTED;
		return false;
	}
	vm->tries++;
	vm->status = reader_of(vm)->attach(vm);
	if (vm->memory.denied) {
		vm->why_not = "reading its memory needs CAP_SYS_PTRACE";
		vm->status = VM_UNSUPPORTED;
	}
	return vm->status == VM_READY;
}

void vm_free(struct vm *vm)
{
	if (!vm)
		return;
	if (reader_of(vm)->detach)
		reader_of(vm)->detach(vm);
	free(vm->state);
	free(vm);
}

void vm_learn(struct vm *vm, const struct vm_cursor *thread)
{
	if (walker_is_learning(&vm->config) && reader_of(vm)->learn)
		reader_of(vm)->learn(vm, thread);
}

static bool begin_walk(struct vm *vm, struct vm_cursor *cursor)
{
	const struct vm_config *config = &vm->config;

	cursor->memory = (uintptr_t)&vm->memory;
	vm_learn(vm, cursor);
	if (walker_begin(config, cursor) || config->walker != WALKER_PYTHON)
		return cursor->next || cursor->thread;

	struct python_search search = python_search_begin(config, cursor);

	for (int i = 0; i < MOST_VM_THREADS && python_search_step(config, cursor, &search); i++)
		;
	if (!cursor->next)
		cursor->thread = 0;
	return cursor->next;
}

void vm_walk(struct vm *vm, struct vm_stack *stack)
{
	struct vm_cursor *cursor = &stack->cursor;

	stack->count = 0;
	if (!begin_walk(vm, cursor))
		return;
	stack->holds_interpreter_lock = walker_holds_interpreter_lock(&vm->config, cursor);
	for (; cursor->next && stack->count < VM_FRAMES; stack->count++) {
		walker_step(&vm->config, cursor);
		stack->frames[stack->count] = cursor->found;
	}
}

struct vm_wait vm_wait_of(struct vm *vm, struct vm_stack *stack)
{
	return walker_wait(&vm->config, &stack->cursor);
}
