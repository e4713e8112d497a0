#include "binary/unwind/machine.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define REGISTER_RANGE(first, last) (REGISTER_BIT((last) + 1) - REGISTER_BIT(first))
/* The usual limit of a stack: an address further above the copy is no part of it. */
#define STACK_REACH_BYTES (8u << 20)

static const struct machine machines[] = {
	{ .id = EM_X86_64,
	  .word_bytes = 8,
	  .pc = 16,
	  .sp = 7,
	  .fp = 6,
	  .return_address = 16,
	  .callee_saved = REGISTER_BIT(3) | REGISTER_BIT(6) | REGISTER_RANGE(12, 15),
	  .address_mask = UINT64_MAX },
	{ .id = EM_386,
	  .word_bytes = 4,
	  .pc = 8,
	  .sp = 4,
	  .fp = 5,
	  .return_address = 8,
	  .callee_saved = REGISTER_BIT(3) | REGISTER_RANGE(5, 7),
	  .address_mask = UINT32_MAX },
	{ .id = EM_AARCH64,
	  .word_bytes = 8,
	  .pc = 32,
	  .sp = 31,
	  .fp = 29,
	  .return_address = 30,
	  .callee_saved = REGISTER_RANGE(19, 29),
	  .address_mask = (UINT64_C(1) << 48) - 1 },
};

const struct machine *machine_find(uint16_t id)
{
	for (size_t i = 0; i < ARRAY_LEN(machines); i++)
		if (machines[i].id == id)
			return &machines[i];
	return NULL;
}

enum outcome frame_register(const struct frame_state *state, uint64_t number, uint64_t *value)
{
	if (number >= SNAPSHOT_REGISTERS || !(state->known & REGISTER_BIT(number)))
		return OUTCOME_UNKNOWN;
	*value = state->registers[number];
	return OUTCOME_FOUND;
}

void frame_set_register(struct frame_state *state, unsigned int number, uint64_t value)
{
	state->registers[number] = state->machine->word_bytes == 4 ? (uint32_t)value : value;
	state->known |= REGISTER_BIT(number);
}

static int compare_with_page(const void *key, const void *item)
{
	uint64_t address = *(const uint64_t *)key, page = *(const uint64_t *)item;

	return address < page ? -1 : address - page >= SNAPSHOT_PAGE_BYTES;
}

enum outcome frame_read_word(const struct frame_state *state, uint64_t address, uint64_t *value)
{
	const struct snapshot *snapshot = state->snapshot;
	size_t size = state->machine->word_bytes, offset;
	const uint64_t *page;
	uint64_t last;

	if (!snapshot->page_count)
		return snapshot->cut ? OUTCOME_PAST_COPY : OUTCOME_UNKNOWN;
	last = snapshot->page_addresses[snapshot->page_count - 1];
	page = bsearch(&address, snapshot->page_addresses, snapshot->page_count, sizeof(*page),
		       compare_with_page);
	if (!page)
		return address > last && address - last < STACK_REACH_BYTES ? OUTCOME_PAST_COPY
									    : OUTCOME_UNKNOWN;
	offset = address - *page;
	if (offset + size > SNAPSHOT_PAGE_BYTES)
		return OUTCOME_UNKNOWN;
	offset += (size_t)(page - snapshot->page_addresses) * SNAPSHOT_PAGE_BYTES;
	*value = 0;
	memcpy(value, snapshot->pages + offset, size);
	return OUTCOME_FOUND;
}
