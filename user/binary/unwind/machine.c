#include "binary/unwind/machine.h"

#include <string.h>

#include "util/bisect.h"
#include "util/vec.h"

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
	return array_find(machine, machines, machine->id == id);
}

enum step_outcome frame_register(const struct frame_state *state, uint64_t number, uint64_t *value)
{
	if (number >= SNAPSHOT_REGISTERS || !(state->known & REGISTER_BIT(number)))
		return STEP_UNKNOWN;
	*value = state->registers[number];
	return STEP_FOUND;
}

void frame_set_register(struct frame_state *state, unsigned int number, uint64_t value)
{
	state->registers[number] = state->machine->word_bytes == 4 ? (uint32_t)value : value;
	state->known |= REGISTER_BIT(number);
}

enum step_outcome frame_read_word(const struct frame_state *state, uint64_t address,
				  uint64_t *value)
{
	const struct snapshot *snapshot = state->snapshot;
	const uint64_t *pages = snapshot->page_addresses;
	size_t size = state->machine->word_bytes;
	size_t end = bisect(i, snapshot->page_count, pages[i] <= address);

	if (snapshot->own_count &&
	    address - snapshot->own_base <= snapshot->own_count * SNAPSHOT_PAGE_BYTES - size) {
		*value = 0;
		memcpy(value,
		       snapshot->pages + snapshot->page_count * SNAPSHOT_PAGE_BYTES +
			       (address - snapshot->own_base),
		       size);
		return STEP_FOUND;
	}
	if (!end)
		return !snapshot->page_count && snapshot->cut ? STEP_PAST_COPY : STEP_UNKNOWN;

	uint64_t offset = address - pages[end - 1];

	if (end == snapshot->page_count && offset >= SNAPSHOT_PAGE_BYTES &&
	    offset < STACK_REACH_BYTES)
		return STEP_PAST_COPY;
	if (offset > SNAPSHOT_PAGE_BYTES - size)
		return STEP_UNKNOWN;
	*value = 0;
	memcpy(value, snapshot->pages + (end - 1) * SNAPSHOT_PAGE_BYTES + offset, size);
	return STEP_FOUND;
}
