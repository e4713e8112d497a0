/* Even a stripped program describes its types for reflection, and its code refers to its data. */
#include "runtimes/go/goroutines.h"

#include <string.h>
#include <sys/param.h>

#include "runtimes/go/pclntab.h"
#include "util/prefix.h"
#include "util/random.h"

#define MOST_CODE_BYTES 4096
#define MOST_GOROUTINES (8U << 20)
#define MOST_FIELDS 256
#define MOST_G_BYTES 2048
#define STACK_BYTES 16384 /* of each, from the inside */
#define MOST_CALLS 128
#define TYPE_FIELDS_OFFSET 56  /* of a struct's type: the slice of its fields */
#define TYPE_ELEMENT_OFFSET 48 /* of a pointer's type */
#define VERSION_OFFSET 32      /* in the build information: a byte of length, and "go1.N" */
#define STATUS_WAITING 4
#define STATUS_SCANNED 0x1000

struct slice {
	uint64_t address, length, capacity;
};

struct field {
	uint64_t name, type, offset;
};

/* Offsets in runtime.g. */
struct go {
	uint64_t all; /* the address of runtime.allgs */
	uint64_t bytes, stack, status, id, sp, pc, fp, created_at, started_at, turns;
};

static bool read_image(struct vm_image *image)
{
	static const char *const functions[] = { "runtime.main", "runtime.malg",
						 "runtime.allgadd" };
	struct code_table *table = module_code_table(image->module);
	uint8_t version[VERSION_BYTES] = { 0 };
	uint64_t address, size;
	GElf_Shdr section;

	for (size_t i = 0; table && i < ARRAY_LEN(functions); i++)
		if (go_table_find(table, functions[i], &address, &size))
			image_add_symbol(image, functions[i], address, size);
	if (table && elf_file_find_section(image->module->file, ".go.buildinfo", &section))
		elf_file_read(image->module->file, section.sh_addr + VERSION_OFFSET,
			      sizeof(version) - 1, PF_R, version);
	if (after_prefix((char *)version + 1, "go"))
		snprintf(image->version, VERSION_BYTES, "%.*s", MAX(version[0] - 2, 0),
			 version + 3);
	return table;
}

/* Its offset is UINT64_MAX if the type is no struct with such a field. */
static struct field field_of(struct vm *vm, uint64_t type, const char *name)
{
	char text[32]; /* flags, the length, and the name */
	struct slice fields;
	struct field field;

	memory_get(&vm->memory, type + TYPE_FIELDS_OFFSET, &fields, sizeof(fields));
	for (uint64_t i = 0;
	     fields.length == fields.capacity && fields.length < MOST_FIELDS && i < fields.length;
	     i++)
		if (memory_get(&vm->memory, fields.address + i * sizeof(field), &field,
			       sizeof(field)) &&
		    memory_get(&vm->memory, field.name, text, 2 + strlen(name)) &&
		    (size_t)text[1] == strlen(name) && !memcmp(text + 2, name, strlen(name)))
			return field;
	return (struct field){ .offset = UINT64_MAX };
}

static uint16_t offset_or_zero(struct field field)
{
	return field.offset < MOST_G_BYTES ? (uint16_t)field.offset : 0;
}

static void describe_goroutine(struct vm *vm, uint64_t type)
{
	const struct field machine = field_of(vm, type, "m");
	uint64_t machine_type = memory_word(&vm->memory, machine.type + TYPE_ELEMENT_OFFSET);

	vm->config.goroutine = (struct goroutine_layout){
		offset_or_zero(field_of(vm, type, "goid")),
		offset_or_zero(field_of(vm, type, "parentGoid")),
		offset_or_zero(machine),
		offset_or_zero(field_of(vm, machine_type, "curg")),
	};
}

static bool take_type(struct vm *vm, uint64_t type)
{
	struct go *go = vm->state;
	const struct field saved = field_of(vm, type, "sched");

	if (saved.offset >= MOST_G_BYTES)
		return false;

	const uint64_t inner[] = { field_of(vm, saved.type, "sp").offset,
				   field_of(vm, saved.type, "pc").offset,
				   field_of(vm, saved.type, "bp").offset };

	*go = (struct go){ 0,
			   memory_word(&vm->memory, type),
			   field_of(vm, type, "stack").offset,
			   field_of(vm, type, "atomicstatus").offset,
			   field_of(vm, type, "goid").offset,
			   saved.offset + inner[0],
			   saved.offset + inner[1],
			   saved.offset + inner[2],
			   field_of(vm, type, "gopc").offset,
			   field_of(vm, type, "startpc").offset,
			   field_of(vm, type, "trackingSeq").offset };

	const uint64_t offsets[] = { go->stack, go->status, go->id,	    go->sp,
				     go->pc,	go->fp,	    go->created_at, go->started_at,
				     go->turns, inner[0],   inner[1],	    inner[2] };

	if (go->bytes > MOST_G_BYTES || array_find(offset, offsets, *offset >= go->bytes))
		return false;
	describe_goroutine(vm, type);
	return true;
}

/* Its first goroutine is the main one. */
static bool take_list(struct vm *vm, uint64_t address)
{
	struct go *go = vm->state;
	struct slice all;

	memory_get(&vm->memory, address, &all, sizeof(all));
	go->all = address;
	return all.length && all.length <= all.capacity && all.capacity < MOST_GOROUTINES &&
	       memory_word(&vm->memory, memory_word(&vm->memory, all.address) + go->started_at) ==
		       vm_address(vm, "runtime.main");
}

/* Tries each four bytes of a function as a distance from their end, until `take` accepts one. */
static bool take_reference(struct vm *vm, const char *name, bool (*take)(struct vm *, uint64_t))
{
	const struct vm_symbol *function = image_symbol(vm->image, name);
	uint64_t start = vm_address(vm, name);
	AUTO_FREE uint8_t *code =
		function ? memory_copy(&vm->memory, start, function->size, MOST_CODE_BYTES) : NULL;
	int32_t distance;

	for (size_t end = sizeof(distance); code && end <= function->size; end++) {
		memcpy(&distance, code + end - sizeof(distance), sizeof(distance));

		uint64_t address = start + end + (uint64_t)distance;

		if (address % sizeof(uint64_t) == 0 && address - vm->bias < vm->image->data_end &&
		    take(vm, address))
			return true;
	}
	return false;
}

static enum vm_status attach(struct vm *vm)
{
	const struct go *go = vm->state;

	if (!memory_get(&vm->memory, vm->bias + vm->image->data_start, &(uint8_t){ 0 }, 1))
		return VM_STARTING;
	/* Until the loader has relocated a position-independent program, its types lead nowhere. */
	if (!go->all && !take_reference(vm, "runtime.malg", take_type))
		return vm->bias && vm->tries < MOST_ATTACH_TRIES ? VM_STARTING : VM_UNSUPPORTED;
	if (take_reference(vm, "runtime.allgadd", take_list))
		return VM_READY;
	return vm->tries < MOST_ATTACH_TRIES ? VM_STARTING : VM_UNSUPPORTED;
}

static uint64_t word_of(const uint8_t *bytes, uint64_t offset)
{
	uint64_t word;

	memcpy(&word, bytes + offset, sizeof(word));
	return word;
}

/* Tells one of its waits from the next. 0 unless it is parked. */
static uint64_t read_parked(struct vm *vm, uint64_t address, uint8_t *g)
{
	const struct go *go = vm->state;

	if (!memory_get(&vm->memory, address, g, go->bytes) ||
	    ((uint32_t)word_of(g, go->status) & ~STATUS_SCANNED) != STATUS_WAITING)
		return 0;
	return (word_of(g, go->id) << 8 | g[go->turns]) ^ word_of(g, go->sp) << 32;
}

static void visit_goroutine(struct vm *vm, uint64_t address, parked_visitor *visit, void *context)
{
	const struct go *go = vm->state;
	uint8_t g[MOST_G_BYTES + 2 * sizeof(uint64_t)] = { 0 }, stack[STACK_BYTES];
	uint64_t calls[MOST_CALLS];
	struct parked_task task = { calls, .wait = read_parked(vm, address, g) };
	uint64_t sp = word_of(g, go->sp), fp = word_of(g, go->fp);
	uint64_t size = MIN(word_of(g, go->stack + sizeof(uint64_t)) - sp, sizeof(stack));

	if (!task.wait || size < 2 * sizeof(uint64_t) || !memory_get(&vm->memory, sp, stack, size))
		return;
	task.created_at = word_of(g, go->created_at);
	task.id = word_of(g, go->id);
	task.parent = vm->config.goroutine.parent ? word_of(g, vm->config.goroutine.parent) : 0;
	calls[task.count++] = word_of(g, go->pc);
	for (; task.count < MOST_CALLS && fp - sp <= size - 2 * sizeof(uint64_t);
	     fp = word_of(stack, fp - sp))
		calls[task.count++] = word_of(stack, fp - sp + sizeof(uint64_t));
	task.cut = fp;
	/* It may have run, or had its stack moved, meanwhile. */
	if (read_parked(vm, address, g) == task.wait)
		visit(context, &task);
}

static double visit_parked(struct vm *vm, size_t most, parked_visitor *visit, void *context)
{
	const struct go *go = vm->state;
	struct memory_cache *cache = vm->memory.cache;
	struct slice all;

	vm->memory.cache = NULL;
	memory_get(&vm->memory, go->all, &all, sizeof(all));

	/* Every so many, from a random one on. */
	uint64_t stride = all.length < MOST_GOROUTINES ? all.length / most + 1 : 0;
	AUTO_FREE uint64_t *few = stride == 1
					  ? memory_copy(&vm->memory, all.address,
							all.length * sizeof(uint64_t), UINT32_MAX)
					  : NULL;

	for (uint64_t i = stride ? random_below(stride) : 0; stride && i < all.length; i += stride)
		visit_goroutine(vm,
				few ? few[i]
				    : memory_word(&vm->memory, all.address + i * sizeof(uint64_t)),
				visit, context);
	vm->memory.cache = cache;
	return (double)stride;
}

const struct vm_reader go_reader = {
	.read_image = read_image,
	.state_size = sizeof(struct go),
	.attach = attach,
	.visit_parked = visit_parked,
};
