#include "runtimes/v8/objects.h"

#include <string.h>
#include <sys/param.h>

#define WEAK_BIT 2
#define MOST_ARRAY_BYTES (4U << 20)
#define MOST_NESTING 32

/* Of a string's type. */
#define FORM_MASK 7
#define FORM_FLAT 0
#define FORM_JOINED 1
#define FORM_EXTERNAL 2
#define FORM_SLICED 3
#define FORM_THIN 5
#define ONE_BYTE 8
#define UNCACHED 16 /* only its resource's methods know where its characters are */

uint64_t v8_field(struct vm *vm, uint64_t object, uint64_t offset)
{
	return v8_is_object(object) ? memory_word(&vm->memory, object - V8_HEAP_TAG + offset) : 0;
}

uint16_t v8_type(struct vm *vm, uint64_t object)
{
	uint64_t map = v8_field(vm, object, 0), map_of_maps = v8_field(vm, map, 0);

	/* The map of all maps is its own. */
	if (!v8_is_object(map_of_maps) || v8_field(vm, map_of_maps, 0) != map_of_maps)
		return NO_TYPE;
	return memory_u16(&vm->memory, map - V8_HEAP_TAG + v8_layout(vm)->map_type);
}

int64_t v8_number(uint64_t word)
{
	return (uint32_t)word ? -1 : (int32_t)(word >> 32);
}

uint64_t v8_element(struct vm *vm, uint64_t array, uint64_t index)
{
	const struct v8_layout *at = v8_layout(vm);
	int64_t length = v8_number(v8_field(vm, array, at->array_length));
	uint64_t word = length > 0 && index < (uint64_t)length
				? v8_field(vm, array, at->array_data + index * sizeof(uint64_t))
				: 0;

	return word & V8_HEAP_TAG ? word & ~(uint64_t)WEAK_BIT : word;
}

uint8_t *v8_bytes(struct vm *vm, uint64_t array, size_t *size)
{
	const struct v8_layout *at = v8_layout(vm);
	uint16_t type = v8_type(vm, array);

	*size = (size_t)v8_number(v8_field(vm, array, at->array_length));
	if (type != at->bytes_type && type != at->trusted_bytes_type)
		return NULL;
	return memory_copy(&vm->memory, array - V8_HEAP_TAG + at->array_data, *size,
			   MOST_ARRAY_BYTES);
}

static bool append_flat(struct vm *vm, uint64_t address, size_t width, uint64_t count,
			v8_characters *characters)
{
	AUTO_FREE uint8_t *bytes = memory_copy(&vm->memory, address, count * width, UINT32_MAX);

	for (uint64_t i = 0; bytes && i < count; i++)
		memcpy(vec_push(characters), bytes + i * width, width);
	return bytes;
}

static uint64_t length_of(struct vm *vm, uint64_t string)
{
	return memory_u32(&vm->memory, string - V8_HEAP_TAG + v8_layout(vm)->text_length);
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MOST_NESTING deep, and within the VM's budget */
static bool append(struct vm *vm, uint64_t string, uint64_t from, uint64_t count, int depth,
		   v8_characters *characters)
{
	const struct v8_layout *at = v8_layout(vm);
	uint16_t type = v8_type(vm, string);
	size_t width = type & ONE_BYTE ? 1 : 2;
	uint64_t first = v8_field(vm, string, at->text_first), in_first;

	if (type >= at->first_other_type || depth == MOST_NESTING || from > UINT32_MAX ||
	    from + count > length_of(vm, string))
		return false;
	switch (type & FORM_MASK) {
	case FORM_FLAT:
		return append_flat(vm, string - V8_HEAP_TAG + at->text_chars + from * width, width,
				   count, characters);
	case FORM_EXTERNAL:
		return !(type & UNCACHED) &&
		       append_flat(vm,
				   v8_field(vm, string, at->text_resource + sizeof(uint64_t)) +
					   from * width,
				   width, count, characters);
	case FORM_SLICED:
		return append(vm, v8_field(vm, string, at->text_parent),
			      from + (uint32_t)v8_number(v8_field(vm, string, at->text_offset)),
			      count, depth + 1, characters);
	case FORM_THIN:
		return append(vm, v8_field(vm, string, at->text_actual), from, count, depth + 1,
			      characters);
	case FORM_JOINED:
		in_first =
			from < length_of(vm, first) ? MIN(count, length_of(vm, first) - from) : 0;
		return (!in_first || append(vm, first, from, in_first, depth + 1, characters)) &&
		       (in_first == count || append(vm, v8_field(vm, string, at->text_second),
						    from + in_first - length_of(vm, first),
						    count - in_first, depth + 1, characters));
	default:
		return false;
	}
}

bool v8_read_string(struct vm *vm, uint64_t string, uint64_t most, v8_characters *characters)
{
	uint64_t length = length_of(vm, string);

	return append(vm, string, 0, MIN(length, most), 0, characters);
}

const char *v8_text(struct vm *vm, uint64_t string)
{
	AUTO_VEC v8_characters characters = { 0 };

	if (!v8_read_string(vm, string, MOST_TEXT_BYTES, &characters))
		return NULL;
	return vm_wide_text(vm, characters.items, characters.len, sizeof(uint16_t));
}
