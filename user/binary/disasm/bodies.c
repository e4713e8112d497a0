#include "binary/disasm/bodies.h"

#include "binary/disasm/imports.h"
#include "binary/elf/function_starts.h"
#include "util/bisect.h"

#define BODY_LIMIT_BYTES (1u << 20)
#define TOTAL_LIMIT_BYTES (2u << 20)
#define SWEEP_LIMIT_BYTES 8192
#define SWEEP_STEP_BYTES 128

bool body_holds(const struct body *body, uint64_t address)
{
	return address - body->address < body->size;
}

bool body_starts_instruction(const struct body *body, uint64_t address)
{
	const struct instruction *items = body->instructions.items;
	size_t at = bisect(i, body->instructions.len, items[i].address < address);

	return at < body->instructions.len && items[at].address == address;
}

/* A probe overwrites a byte, which would corrupt data, or an instruction that began earlier. */
static const char *doubt_about(struct body *body)
{
	bool may_use_labels = vec_find(jump, &body->instructions,
				       jump->flow == FLOW_SWITCH || jump->flow == FLOW_INDIRECT);

	vec_for_each(instruction, &body->instructions) {
		uint64_t target = instruction->target, reference = instruction->reference;

		if (target && body_holds(body, target) && !body_starts_instruction(body, target))
			return "it jumps into the middle of an instruction";
		if (reference == body->address || !body_holds(body, reference))
			continue;
		if (!instruction->takes_address || !may_use_labels ||
		    !body_starts_instruction(body, reference))
			return "it keeps data among its instructions";
	}
	return NULL;
}

const char *bodies_add(struct bodies *bodies, uint64_t address, uint64_t size)
{
	struct body body = { .address = address, .size = size };
	const char *doubt;

	if (size == 0)
		return "its symbol gives no size";
	if (size > BODY_LIMIT_BYTES)
		return "it is larger than 1 MB";
	if (bodies->count == BODY_LIMIT || bodies->decoded_bytes > TOTAL_LIMIT_BYTES)
		return "it leads to too much code";
	bodies->decoded_bytes += size;
	if (instructions_decode(bodies->file, address, size, &body.instructions))
		doubt = doubt_about(&body);
	else
		doubt = "not all of it can be disassembled";
	if (doubt)
		vec_free(&body.instructions);
	else
		bodies->items[bodies->count++] = body;
	return doubt;
}

struct body *bodies_find(struct bodies *bodies, uint64_t address)
{
	return find_among(body, bodies->items, bodies->count, body_holds(body, address));
}

/* Up to the first instruction that nothing runs on from, and that no near branch leads past. */
static uint64_t swept_size(struct bodies *bodies, uint64_t start)
{
	uint64_t reach = start, end = start, size = 0;
	bool decodes = true;

	while (!size && decodes && end - start < SWEEP_LIMIT_BYTES &&
	       bodies->decoded_bytes <= TOTAL_LIMIT_BYTES) {
		AUTO_VEC instruction_vec step = { 0 };

		instructions_decode(bodies->file, end, SWEEP_STEP_BYTES, &step);
		bodies->decoded_bytes += SWEEP_STEP_BYTES;
		decodes = step.len;
		for (size_t i = 0; i < step.len && !size; i++) {
			const struct instruction *at = &step.items[i];

			end += at->size;
			if (at->flow == FLOW_BRANCH && at->target > reach &&
			    at->target - start < SWEEP_LIMIT_BYTES)
				reach = at->target;
			if (end > reach &&
			    (at->is_trap || (at->flow != FLOW_ON && at->flow != FLOW_BRANCH)))
				size = end - start;
		}
	}
	return size;
}

bool bodies_bounds(struct bodies *bodies, uint64_t address, uint64_t *start, uint64_t *size)
{
	const struct function *function = function_at(bodies->functions, address);

	if (function) {
		*start = function->address;
		*size = function->size;
		return true;
	}
	/* One description covers all of the stubs. */
	if (import_stub_slot(bodies->file, address))
		return false;
	if (function_bounds(bodies->file, address, start, size))
		return true;
	*start = address;
	*size = bodies->may_sweep ? swept_size(bodies, address) : 0;
	return *size;
}

struct body *bodies_follow(struct bodies *bodies, uint64_t address)
{
	struct body *known = bodies_find(bodies, address);
	uint64_t start, size;

	if (known || !bodies_bounds(bodies, address, &start, &size) ||
	    bodies_add(bodies, start, size))
		return known;
	return &bodies->items[bodies->count - 1];
}

bool bodies_join(const struct bodies *bodies, uint64_t first, uint64_t last)
{
	for (size_t i = 0; i < bodies->count; i++)
		vec_for_each(instruction, &bodies->items[i].instructions)
			if (instruction->target > first && instruction->target <= last)
				return true;
	return false;
}

void bodies_free(struct bodies *bodies)
{
	for (size_t i = 0; i < bodies->count; i++)
		vec_free(&bodies->items[i].instructions);
	bodies->count = 0;
}
