#include "runtimes/ruby/objects.h"

#include <limits.h>
#include <string.h>

#define TYPE_MASK 0x1f
#define TYPE_STRING 5
#define TYPE_ARRAY 7
/* A string that has it is not embedded; an array that has it is. */
#define FIRST_USER_FLAG (1U << 13)

/* The table of names is an array of arrays, with a string and a symbol for each serial number. */
#define NAMES_PER_ARRAY 512
#define WORDS_PER_NAME 2
#define ID_SCOPE_BITS 4
#define FEWEST_NAMES 1000
#define MOST_NAMES 50000000
#define MOST_DATA_BYTES (4U << 20)

static uint64_t flags_if(struct vm *vm, uint64_t value, unsigned int type)
{
	uint64_t flags = value % sizeof(uint64_t) ? 0 : memory_word(&vm->memory, value);

	return (flags & TYPE_MASK) == type ? flags : 0;
}

static uint64_t under_mask(uint64_t flags, uint32_t mask)
{
	return (flags & mask) / (mask & -mask);
}

const char *ruby_text(struct vm *vm, uint64_t value)
{
	const struct ruby_layout *at = &vm->config.ruby;
	uint64_t flags = flags_if(vm, value, TYPE_STRING);
	bool embedded = !(flags & FIRST_USER_FLAG);
	uint64_t length = embedded && at->text_length_mask
				  ? under_mask(flags, at->text_length_mask)
				  : memory_word(&vm->memory, value + at->text_length);
	uint64_t bytes = embedded ? value + at->text_embedded
				  : memory_word(&vm->memory, value + at->text_pointer);
	AUTO_FREE char *text = flags ? memory_copy(&vm->memory, bytes, length, PATH_MAX) : NULL;

	return text ? vm_text(vm, "%s", text) : NULL;
}

uint64_t ruby_element(struct vm *vm, uint64_t value, uint64_t index)
{
	const struct ruby_layout *at = &vm->config.ruby;
	uint64_t flags = flags_if(vm, value, TYPE_ARRAY);
	bool embedded = flags & FIRST_USER_FLAG;

	if (!flags || index >= (embedded ? under_mask(flags, at->array_length_mask)
					 : memory_word(&vm->memory, value + at->array_length)))
		return 0;

	uint64_t elements = embedded ? value + at->array_embedded
				     : memory_word(&vm->memory, value + at->array_pointer);

	return memory_word(&vm->memory, elements + index * sizeof(uint64_t));
}

const char *ruby_name_of_id(struct vm *vm, uint64_t names, uint64_t id)
{
	uint64_t serial = id > vm->config.ruby.last_operator_id ? id >> ID_SCOPE_BITS : id;
	uint64_t part = ruby_element(vm, memory_word(&vm->memory, names), serial / NAMES_PER_ARRAY);

	return ruby_text(vm, ruby_element(vm, part, serial % NAMES_PER_ARRAY * WORDS_PER_NAME));
}

/* It follows the number of names and a table by string. An operator's id is its character. */
uint64_t ruby_find_names(struct vm *vm)
{
	uint64_t start = (vm->bias + vm->image->data_start) & -sizeof(uint64_t);
	uint64_t count = (vm->image->data_end - vm->image->data_start) / sizeof(uint64_t);
	AUTO_FREE uint64_t *words =
		memory_copy(&vm->memory, start, count * sizeof(uint64_t), MOST_DATA_BYTES);

	for (uint64_t i = 2; words && i < count; i++) {
		uint64_t place = start + i * sizeof(uint64_t);
		const char *name = words[i - 2] > FEWEST_NAMES && words[i - 2] < MOST_NAMES &&
						   words[i - 1] && words[i]
					   ? ruby_name_of_id(vm, place, '+')
					   : NULL;

		if (name && !strcmp(name, "+"))
			return place;
	}
	return 0;
}
