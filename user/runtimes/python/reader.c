#include "runtimes/python/reader.h"

#include <string.h>
#include <sys/param.h>

#include "runtimes/python/lines.h"
#include "runtimes/vm/cache.h"

#define MOST_LINE_TABLE_BYTES (1U << 20)
#define MOST_INTERPRETERS 1024
#define MOST_BYTECODE_COPIES 1024
#define CODE_UNIT_BYTES 2
#define TEXT_KIND_MASK 7
#define TEXT_COMPACT 8
#define TEXT_ASCII 16
/* Py_Version has a byte each for major, minor and micro, above one for the kind of release. */
#define VERSION_PART(version, part) ((unsigned int)((version) >> (24 - 8 * (part)) & 0xff))

/* From 3.13, the process has some of its offsets itself. `published` says where. */
static const struct release {
	const char *version;
	struct python_layout at, published;
} releases[] = {
#include "runtimes/python/releases.h"
};

struct code_key {
	uint64_t address, name, first_line;
};

struct code {
	const char *function, *file; /* NULL for a shim */
	uint8_t *lines;
	size_t line_bytes;
	uint64_t bytecode_bytes;
};

struct python {
	enum line_format format;
	uint64_t code_type;
	struct cache codes;
};

static bool read_image(struct vm_image *image)
{
	return image_add_exports(
		image, (const char *const[]){ "_PyRuntime", "PyCode_Type", "Py_Version",
					      "_PyEval_EvalFrameDefault", "_Py_DecRefShared",
					      "Py_NewRef", "PyCMethod_New", NULL });
}

/* Before 3.11 only the functions that each release added tell it. */
static const struct release *find_release(struct vm *vm)
{
	uint64_t version = memory_word(&vm->memory, vm_address(vm, "Py_Version"));
	const char *variant = vm_address(vm, "_Py_DecRefShared") ? "t" : "";
	char name[VERSION_BYTES];

	if (version) {
		snprintf(name, sizeof(name), "%u.%u%s", VERSION_PART(version, 0),
			 VERSION_PART(version, 1), variant);
		snprintf(vm->version, VERSION_BYTES, "%u.%u.%u%s", VERSION_PART(version, 0),
			 VERSION_PART(version, 1), VERSION_PART(version, 2), variant);
	} else {
		snprintf(name, sizeof(name), "%s",
			 vm_address(vm, "Py_NewRef")	   ? "3.10"
			 : vm_address(vm, "PyCMethod_New") ? "3.9"
							   : "3.8 or older");
		memcpy(vm->version, name, VERSION_BYTES);
	}
	return array_find(release, releases, !strcmp(release->version, name));
}

static struct python_layout layout_of(struct vm *vm, const struct release *release)
{
	uint32_t offsets[sizeof(struct python_layout) / sizeof(uint32_t)],
		places[ARRAY_LEN(offsets)];
	struct python_layout layout;

	memcpy(offsets, &release->at, sizeof(offsets));
	memcpy(places, &release->published, sizeof(places));
	for (size_t i = 0; i < ARRAY_LEN(offsets); i++)
		if (places[i])
			offsets[i] = memory_u32(&vm->memory, vm->config.root + places[i]);
	memcpy(&layout, offsets, sizeof(layout));
	return layout;
}

/* It is the last in the list. 0 until Python has started. */
static uint64_t main_interpreter(struct vm *vm)
{
	const struct python_layout *at = &vm->config.python.at;
	uint64_t next = memory_word(&vm->memory, vm->config.root + at->runtime_interpreters),
		 last = 0;

	for (int i = 0; next && i < MOST_INTERPRETERS; i++) {
		last = next;
		next = memory_word(&vm->memory, last + at->interpreter_next);
	}
	return last;
}

static void free_code(void *code)
{
	free(((struct code *)code)->lines);
}

static enum vm_status attach(struct vm *vm)
{
	const struct vm_symbol *loop = image_symbol(vm->image, "_PyEval_EvalFrameDefault");
	const struct python_layout *at = &vm->config.python.at;
	struct python *python = vm->state;

	vm->config.root = vm_address(vm, "_PyRuntime");
	if (!memory_get(&vm->memory, vm->config.root, &(uint8_t){ 0 }, 1))
		return VM_STARTING;

	const struct release *release = find_release(vm);

	if (!release || !loop)
		return VM_UNSUPPORTED;
	vm->config.python.at = layout_of(vm, release);

	uint64_t interpreter = main_interpreter(vm);
	uint64_t gil = at->runtime_gil == NO_MEMBER
			       ? memory_word(&vm->memory, interpreter + at->interpreter_gil)
			       : vm->config.root + at->runtime_gil;

	if (!interpreter || !gil)
		return VM_STARTING;
	vm->config.python.gil = gil;
	vm->config.walker = WALKER_PYTHON;
	vm->interpreter_start = vm->bias + loop->address;
	vm->interpreter_bytes = loop->size;
	*python = (struct python){
		.format = at->frame_lasti == NO_MEMBER	   ? LINES_3_11
			  : at->thread_cframe == NO_MEMBER ? LINES_3_9
							   : LINES_3_10,
		.code_type = vm_address(vm, "PyCode_Type"),
		.codes = CACHE(struct code_key, struct code, free_code),
	};
	return VM_READY;
}

static void detach(struct vm *vm)
{
	cache_free(&((struct python *)vm->state)->codes);
}

/* NULL unless its characters follow it, as those of every name do. */
static const char *read_text(struct vm *vm, uint64_t text)
{
	const struct python_layout *at = &vm->config.python.at;
	uint32_t state = memory_u32(&vm->memory, text + at->text_state) >> at->text_kind_shift;
	uint32_t width = state & TEXT_KIND_MASK;

	if (!(state & TEXT_COMPACT) || (width != 1 && width != 2 && width != 4))
		return NULL;

	uint64_t length = MIN(memory_word(&vm->memory, text + at->text_length), MOST_TEXT_BYTES);
	AUTO_FREE void *characters = memory_copy(
		&vm->memory, text + (state & TEXT_ASCII ? at->text_ascii : at->text_compact),
		length * width, UINT16_MAX);

	return characters ? vm_wide_text(vm, characters, length, width) : NULL;
}

static bool read_code(struct vm *vm, const struct code_key *key, struct code *code)
{
	const struct python_layout *at = &vm->config.python.at;
	const struct python *python = vm->state;
	struct vm_memory *memory = &vm->memory;
	uint64_t address = key->address, lines = memory_word(memory, address + at->code_lines);

	/* It may have been freed since, and its place taken by another. */
	if (memory_word(memory, address + at->object_type) != python->code_type ||
	    memory_word(memory, address + at->code_name) != key->name ||
	    memory_u32(memory, address + at->code_first_line) != key->first_line)
		return false;
	*code = (struct code){
		.function = read_text(vm, key->name),
		.file = read_text(vm, memory_word(memory, address + at->code_file)),
		.line_bytes = memory_word(memory, lines + at->bytes_length),
		.bytecode_bytes = CODE_UNIT_BYTES * memory_word(memory, address + at->bytes_length),
	};
	if (!code->function || !code->file)
		return false;
	vm->has_loop |= strstr(code->file, "/asyncio/") != NULL;
	/* What a specialized call of a class puts beneath its __init__. */
	if (code->function == code->file && !strcmp(code->file, "__init__"))
		code->function = code->file = NULL;
	code->lines = memory_copy(memory, lines + at->bytes_data, code->line_bytes,
				  MOST_LINE_TABLE_BYTES);
	return true;
}

/* Without the GIL, each thread can run a copy of the bytecode. */
static int64_t offset_in_copy(struct vm *vm, const struct vm_frame *frame, const struct code *code)
{
	uint64_t copies =
		memory_word(&vm->memory, frame->words[0] + vm->config.python.at.code_copies);
	uint64_t count = memory_word(&vm->memory, copies);

	for (uint64_t i = 1; i <= count && i <= MOST_BYTECODE_COPIES; i++) {
		uint32_t offset = frame->words[0] + frame->position -
				  memory_word(&vm->memory, copies + i * sizeof(uint64_t));

		if (offset < code->bytecode_bytes)
			return offset;
	}
	return -1;
}

static int64_t offset_of(struct vm *vm, const struct vm_frame *frame, const struct code *code)
{
	const struct python_layout *at = &vm->config.python.at;
	const struct python *python = vm->state;
	int64_t position = (int32_t)frame->position;

	if (python->format != LINES_3_11)
		return python->format == LINES_3_10 ? position * CODE_UNIT_BYTES : position;
	if ((uint64_t)(position - at->code_bytecode) < code->bytecode_bytes)
		return position - at->code_bytecode;
	return at->code_copies == NO_MEMBER ? -1 : offset_in_copy(vm, frame, code);
}

static struct vm_name name_frame(struct vm *vm, const struct vm_frame *frame)
{
	struct python *python = vm->state;
	const struct code_key key = { frame->words[0], frame->words[1], frame->check };
	const struct code *code = cache_find(&python->codes, &key);
	struct code read;

	if (!key.address)
		return (struct vm_name){ 0 };
	if (!code) {
		if (!read_code(vm, &key, &read))
			return vm_unknown(vm);
		code = cache_add(&python->codes, &key, &read, read.lines ? read.line_bytes : 0);
	}
	return (struct vm_name){ code->function, code->file,
				 code->lines
					 ? python_line(python->format, code->lines,
						       code->line_bytes, (int32_t)key.first_line,
						       offset_of(vm, frame, code))
					 : 0,
				 false };
}

const struct vm_reader python_reader = {
	.library = "python",
	.read_image = read_image,
	.state_size = sizeof(struct python),
	.attach = attach,
	.detach = detach,
	.name_frame = name_frame,
};
