#include "runtimes/v8/reader.h"

#include <stddef.h>
#include <string.h>

#include "binary/elf/function_starts.h"
#include "runtimes/v8/code.h"
#include "runtimes/v8/frames.h"
#include "runtimes/v8/functions.h"

#define OLDEST_V8 10 /* of Node 18 */
#define NEWEST_V8 13 /* of Node 24 */
#define FULL_POINTERS_SHIFT 31
#define MOST_BYTECODES 256

#define AS_ROW(member, required, pattern) { offsetof(struct v8_layout, member), required, pattern },
#define AS_PATTERN(member, required, pattern) pattern,

static const struct {
	size_t offset;
	bool required;
	const char *pattern;
} members[] = { V8_MEMBERS(AS_ROW) };

/*
 * Node 24 does not export the sizes of its bytecodes. There is a row for each width of operands,
 * which begins with four prefixes and the breakpoints of 0 to 6 operands.
 */
static void find_bytecode_sizes(struct vm_image *image)
{
	static const uint8_t narrow[] = { 1, 1, 1, 1, 1, 2, 3, 4 },
			     wide[] = { 1, 1, 1, 1, 1, 3, 5, 7 };
	uint8_t rows[MOST_BYTECODES + sizeof(wide)];
	uint64_t address = image_search(image, narrow, sizeof(narrow));
	const uint8_t *second =
		address && elf_file_read(image->module->file, address, sizeof(rows), PF_R, rows)
			? memmem(rows, sizeof(rows), wide, sizeof(wide))
			: NULL;

	if (second)
		image_add_symbol(image, BYTECODE_SIZES_SYMBOL, address, 3 * (second - rows));
}

static bool read_image(struct vm_image *image)
{
	uint64_t start, size;

	if (!image_add_exports(
		    image, (const char *const[]){ "v8dbg_SmiTag", V8_MEMBERS(AS_PATTERN) NULL }))
		return false;
	image_find_version(image, "node.js/v");
	/* The builtins are a megabyte or two of code without call frame information. */
	if (widest_gap_between_functions(image->module->file, &start, &size))
		image_add_symbol(image, BUILTINS_SYMBOL, start, size);
	find_bytecode_sizes(image);
	return true;
}

static enum vm_status attach(struct vm *vm)
{
	struct v8 *v8 = vm->state;
	bool is_whole = true;

	for (size_t i = 0; i < ARRAY_LEN(members); i++) {
		uint64_t address = vm_address(vm, members[i].pattern);
		uint32_t value = NO_MEMBER;

		if (address && !memory_get(&vm->memory, address, &value, sizeof(value)))
			return VM_STARTING;
		is_whole &= address || !members[i].required;
		memcpy((char *)&v8->at + members[i].offset, &value, sizeof(value));
	}
	if (!*vm->version)
		snprintf(vm->version, VERSION_BYTES, "(V8 %u.%u)", v8->at.major, v8->at.minor);
	v8->builtins = image_symbol(vm->image, BUILTINS_SYMBOL);
	v8->bytecode_sizes = image_symbol(vm->image, BYTECODE_SIZES_SYMBOL);
	if (is_whole && v8->at.number_shift != FULL_POINTERS_SHIFT)
		vm->why_not = "it compresses its pointers, which perfbpf cannot read";
	if (!is_whole || !v8->builtins || vm->why_not || v8->at.major < OLDEST_V8 ||
	    v8->at.major > NEWEST_V8)
		return VM_UNSUPPORTED;
	v8->functions = function_cache();
	v8->scripts = script_cache();
	v8->places = compiled_cache();
	vm->config.v8.function_shared = v8->at.function_shared;
	vm->config.walker = WALKER_V8;
	vm->has_loop = true;
	return VM_READY;
}

static void detach(struct vm *vm)
{
	struct v8 *v8 = vm->state;

	cache_free(&v8->functions);
	cache_free(&v8->scripts);
	cache_free(&v8->places);
}

const struct vm_reader v8_reader = {
	.library = "node",
	.read_image = read_image,
	.state_size = sizeof(struct v8),
	.attach = attach,
	.detach = detach,
	.step = v8_step_frame,
	.name_code = v8_name_frame,
};
