#include "runtimes/v8/checks.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

#include "runtimes/v8/objects.h"
#include "runtimes/vm/x86.h"

#define REACH_BYTES 1024 /* from an instruction to a check that says anything about it */
#define JUMP_BYTES 6	 /* 0f 8X, and a distance */
#define EXIT_BYTES 4
#define LONG_RECORD 3 /* the low bits of a tag; the others are its mode */
#define NEXT_MODE 4
#define MOST_EXITS 8192
#define SAFEPOINT_BYTES 16 /* at most, in the table that follows the exits */

/* Four records of consecutive modes. They are written downwards, so numbers are big-endian. */
struct __attribute__((packed)) exit_records {
	uint32_t id;
	uint8_t id_step, id_tag;
	uint8_t reason, reason_step, reason_tag;
	uint32_t inlining;
	uint8_t inlining_step, inlining_tag;
	uint32_t offset;
	uint8_t offset_step, offset_tag;
};

/* The exit to which the instruction at `offset` may jump, or -1. */
static int64_t exit_of(const struct checked_code *code, const uint8_t *bytes, int64_t offset)
{
	int32_t distance;

	memcpy(&distance, bytes + 2, sizeof(distance));

	int64_t into = offset + JUMP_BYTES + distance - code->exits_offset;

	if (bytes[0] != 0x0f || bytes[1] >> 4 != 8 || into < 0 || into % EXIT_BYTES)
		return -1;
	return into / EXIT_BYTES < code->check_count ? into / EXIT_BYTES : -1;
}

static int64_t number_at(const uint8_t *bytes, size_t size)
{
	uint32_t number = 0;

	memcpy(&number, bytes, size);
	return number;
}

/*
 * The exit of the call that returns to `offset`, or -1. A safepoint has that offset, and then the
 * exit's number and offset, each plus 1, in as few bytes as its table needs.
 */
static int64_t exit_of_call(struct vm *vm, const struct checked_code *code, int64_t offset)
{
	const int64_t count = code->check_count + code->call_count;
	const int64_t end = code->exits_offset + count * EXIT_BYTES;
	const size_t wide = end > UINT16_MAX ? 3 : end > UINT8_MAX ? 2 : 1;
	const size_t narrow = count > UINT8_MAX ? 2 : 1;
	uint8_t entry[SAFEPOINT_BYTES];

	for (int64_t at = 0; count <= MOST_EXITS && at < (count + 4) * SAFEPOINT_BYTES &&
			     memory_get(&vm->memory, code->start + end + at, entry, sizeof(entry));
	     at++) {
		int64_t id = number_at(entry + wide, narrow) - 1;

		if (number_at(entry, wide) == offset && id >= code->check_count &&
		    number_at(entry + wide + narrow, wide) - 1 ==
			    code->exits_offset + id * EXIT_BYTES)
			return id;
	}
	return -1;
}

static bool position_of(const uint8_t *records, size_t size, int64_t id, struct position *position)
{
	struct exit_records at;

	for (size_t i = 0; id >= 0 && i + sizeof(at) <= size; i++) {
		memcpy(&at, records + i, sizeof(at));
		if (be32toh(at.id) == id && at.offset_tag % NEXT_MODE == LONG_RECORD &&
		    at.inlining_tag == at.offset_tag + NEXT_MODE &&
		    at.reason_tag == at.inlining_tag + NEXT_MODE &&
		    at.id_tag == at.reason_tag + NEXT_MODE &&
		    !(at.id_step | at.reason_step | at.inlining_step)) {
			*position = (struct position){ (int32_t)be32toh(at.offset),
						       (int32_t)be32toh(at.inlining) };
			return true;
		}
	}
	return false;
}

bool checks_around(struct vm *vm, const struct checked_code *code, int64_t offset,
		   struct position around[2])
{
	const int64_t first = MAX(offset - REACH_BYTES, 0);
	const int64_t end = MIN(offset + REACH_BYTES, code->exits_offset);
	int64_t before = -1, after = -1;
	uint8_t bytes[2 * REACH_BYTES];
	size_t size;

	if (offset < 0 || offset >= end ||
	    !memory_get(&vm->memory, code->start + first, bytes, end - first))
		return false;
	if (x86_follows_call(&vm->memory, code->start + offset + 1))
		before = after = exit_of_call(vm, code, offset + 1);
	for (int64_t at = first; at + JUMP_BYTES <= end && after < 0; at++) {
		int64_t id = exit_of(code, bytes + (at - first), at);

		if (id >= 0)
			*(at < offset ? &before : &after) = id;
	}

	AUTO_FREE uint8_t *records = v8_bytes(vm, code->relocations, &size);

	return records && position_of(records, size, before, &around[0]) &&
	       position_of(records, size, after, &around[1]);
}
