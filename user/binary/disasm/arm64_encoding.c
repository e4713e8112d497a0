#include "binary/disasm/arm64_encoding.h"

enum indexing {
	INDEX_AFTER = 1,
	INDEX_BEFORE = 3,
};

static void set_offset(struct a64_access *access, int64_t offset, uint32_t indexing)
{
	access->offset = indexing == INDEX_AFTER ? 0 : offset;
	access->step = indexing == INDEX_AFTER || indexing == INDEX_BEFORE ? offset : 0;
}

bool a64_read_access(uint32_t word, struct a64_access *access)
{
	bool is_vector = a64_bits(word, 26, 1);
	uint32_t size = a64_bits(word, 30, 2), operation = a64_bits(word, 22, 2);

	*access = (struct a64_access){
		.base = a64_source(word),
		.registers = { a64_destination(word), a64_bits(word, 10, 5) },
	};
	if (A64_IS(word, A64_PAIR)) {
		int64_t scale = 4 << (is_vector ? size : size / 2);

		access->count = is_vector ? 0 : 2;
		access->loads = operation & 1;
		access->is_whole = size == 2;
		set_offset(access, a64_signed_bits(word, 15, 7) * scale, a64_bits(word, 23, 2));
		return true;
	}
	access->count = !is_vector;
	access->loads = operation;
	access->is_whole = size == 3 && operation <= 1;
	if (A64_IS(word, A64_SCALED_OFFSET))
		access->offset = (int64_t)a64_bits(word, 10, 12) << size;
	else if (A64_IS(word, A64_SMALL_OFFSET))
		set_offset(access, a64_signed_bits(word, 12, 9), a64_bits(word, 10, 2));
	else
		return false;
	return true;
}

uint64_t a64_target(uint32_t word, uint64_t address)
{
	if (A64_IS(word, A64_B) || A64_IS(word, A64_BL))
		return address + A64_BYTES * a64_signed_bits(word, 0, 26);
	if (A64_IS(word, A64_ANY_B_COND) || A64_IS(word, A64_CBZ))
		return address + A64_BYTES * a64_signed_bits(word, 5, 19);
	return A64_IS(word, A64_TBZ) ? address + A64_BYTES * a64_signed_bits(word, 5, 14) : 0;
}

int a64_computed_register(uint32_t word)
{
	if (A64_IS(word, A64_CONDITIONAL_COMPARE) ||
	    !(A64_IS(word, A64_IMMEDIATE_DATA) || A64_IS(word, A64_REGISTER_DATA) ||
	      A64_IS(word, A64_MRS)))
		return -1;
	if (a64_destination(word) != A64_SP || A64_IS(word, A64_ARITHMETIC_TO_SP) ||
	    A64_IS(word, A64_EXTENDED_TO_SP) || A64_IS(word, A64_AND_TO_SP))
		return a64_destination(word);
	return -1;
}
