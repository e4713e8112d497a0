#include "runtimes/v8/positions.h"

#include "runtimes/v8/objects.h"

#define GOES_ON 0x80
#define OFFSET_BITS 30
#define INLINING_BITS 16
#define IS_EXTERNAL 1 /* a place in C++ */
#define MOST_BYTECODE_BYTES (1U << 20)
#define OPERAND_SCALES 3
#define PREFIXES 2 /* the first bytecodes, which make the operands of the next one wider */

/* A bytecode array's table of positions, in words from its start. */
#define TABLE_WORD 4
#define TABLE_WORD_BESIDE_WRAPPER 3

static uint64_t next_unsigned(const uint8_t **at, const uint8_t *end)
{
	uint64_t value = 0;

	for (int shift = 0; *at < end && shift < 64; shift += 7) {
		value |= (uint64_t)(**at & (GOES_ON - 1)) << shift;
		if (!(*(*at)++ & GOES_ON))
			break;
	}
	return value;
}

static uint64_t next_signed(const uint8_t **at, const uint8_t *end)
{
	uint64_t value = next_unsigned(at, end);

	return value >> 1 ^ -(value & 1);
}

struct position position_decode(uint64_t packed)
{
	struct position position = {
		(int64_t)(packed >> 1 & ((1U << OFFSET_BITS) - 1)) - 1,
		(int64_t)(packed >> (1 + OFFSET_BITS) & ((1U << INLINING_BITS) - 1)) - 1,
	};

	if (packed & IS_EXTERNAL)
		position.offset = NO_POSITION;
	return position;
}

/* Each entry is two changes. The sign of the first only tells statements from expressions. */
struct position position_in_table(struct vm *vm, uint64_t array, int64_t offset)
{
	size_t size;
	AUTO_FREE uint8_t *table = v8_bytes(vm, array, &size);
	const uint8_t *at = table, *end = table ? table + size : NULL;
	uint64_t code = 0, packed = 0;

	while (at < end && offset >= 0) {
		code += next_unsigned(&at, end) >> 1;
		if (code > (uint64_t)offset)
			break;
		packed += next_signed(&at, end);
	}
	return position_decode(packed);
}

int64_t position_in_bytecode(struct vm *vm, uint64_t bytecode, int64_t offset)
{
	uint64_t word = v8_layout(vm)->bytecode_wrapper == NO_MEMBER ? TABLE_WORD
								     : TABLE_WORD_BESIDE_WRAPPER;

	return position_in_table(vm, v8_field(vm, bytecode, word * sizeof(uint64_t)), offset)
		.offset;
}

/* The table has the length of the prologue's instructions, and then of each bytecode's. */
int64_t bytecode_of_baseline(struct vm *vm, uint64_t bytecode, uint64_t array, int64_t offset)
{
	const struct v8 *v8 = vm->state;
	const struct vm_symbol *symbol = v8->bytecode_sizes;
	size_t size, count = symbol ? symbol->size / OPERAND_SCALES : 0;
	uint64_t length = (uint64_t)v8_number(v8_field(vm, bytecode, v8->at.array_length));
	AUTO_FREE uint8_t *table = v8_bytes(vm, array, &size);
	AUTO_FREE uint8_t *codes =
		memory_copy(&vm->memory, bytecode - V8_HEAP_TAG + v8->at.bytecode_data, length,
			    MOST_BYTECODE_BYTES);
	AUTO_FREE uint8_t *sizes = count ? memory_copy(&vm->memory, vm->bias + symbol->address,
						       symbol->size, UINT16_MAX)
					 : NULL;
	const uint8_t *at = table;

	if (!table || !codes || !sizes || offset < 0)
		return -1;

	uint64_t end = next_unsigned(&at, table + size), index = 0;

	while (end <= (uint64_t)offset && at < table + size && index < length) {
		size_t scale = codes[index] < PREFIXES ? 1 + codes[index] : 0;
		size_t code = codes[index + (scale > 0)];

		end += next_unsigned(&at, table + size);
		if (end > (uint64_t)offset)
			return (int64_t)index;
		if (code >= count)
			break;
		index += (scale > 0) + sizes[scale * count + code];
	}
	return -1;
}
