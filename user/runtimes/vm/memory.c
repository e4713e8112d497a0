#include "runtimes/vm/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>

#include "util/alloc.h"

#define LINE_BYTES 512U
#define LINE_BITS 10
#define STRING_STEP_BYTES 32U
#define USER_ADDRESS_BITS 56
/* In the units of a budget, where a read from the cache costs 1. */
#define SYSCALL_COST 32
#define BYTES_PER_UNIT 256

struct line {
	uint64_t address, epoch;
	pid_t pid;
	bool readable;
	uint8_t bytes[LINE_BYTES];
};

struct memory_cache {
	uint64_t epoch;
	struct line lines[1U << LINE_BITS];
};

struct memory_cache *memory_cache_create(void)
{
	return xcalloc(1, sizeof(struct memory_cache));
}

void memory_cache_expire(struct memory_cache *cache)
{
	if (cache)
		cache->epoch++;
}

bool read_live_process(const struct vm_memory *memory, uint64_t address, void *to, size_t size)
{
	struct iovec local = { to, size }, remote = { (void *)address, size };

	return process_vm_readv(memory->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

static bool read_through(struct vm_memory *memory, uint64_t address, void *to, size_t size)
{
	memory->budget -= SYSCALL_COST;
	errno = 0;
	if (memory->read(memory, address, to, size))
		return true;
	memory->denied |= errno == EPERM;
	return false;
}

static const struct line *line_at(struct vm_memory *memory, uint64_t address)
{
	const uint64_t scatter = 0x9e3779b97f4a7c15;
	struct memory_cache *cache = memory->cache;
	struct line *line = &cache->lines[address * scatter >> (64 - LINE_BITS)];

	if (line->address != address || line->pid != memory->pid || line->epoch != cache->epoch) {
		line->address = address;
		line->pid = memory->pid;
		line->epoch = cache->epoch;
		line->readable = read_through(memory, address, line->bytes, LINE_BYTES);
	}
	return line;
}

static bool read_lines(struct vm_memory *memory, uint64_t address, uint8_t *to, size_t size)
{
	for (size_t done = 0, part; done < size; done += part) {
		size_t offset = (address + done) % LINE_BYTES;
		const struct line *line = line_at(memory, address + done - offset);

		if (!line->readable)
			return false;
		part = MIN(size - done, LINE_BYTES - offset);
		memcpy(to + done, line->bytes + offset, part);
	}
	return true;
}

bool memory_get(struct vm_memory *memory, uint64_t address, void *to, size_t size)
{
	bool plausible = address >= LINE_BYTES && !(address >> USER_ADDRESS_BITS);

	memory->budget -= 1 + (int64_t)(size / BYTES_PER_UNIT);
	if (plausible && memory->budget > 0 &&
	    (memory->cache && size <= LINE_BYTES ? read_lines(memory, address, to, size)
						 : read_through(memory, address, to, size)))
		return true;
	memset(to, 0, size);
	return false;
}

void *memory_copy(struct vm_memory *memory, uint64_t address, uint64_t size, uint64_t limit)
{
	if (size > limit || (int64_t)(size / BYTES_PER_UNIT) >= memory->budget)
		return NULL;

	void *copy = xcalloc(size + 1, 1);

	if (!size || memory_get(memory, address, copy, size))
		return copy;
	free(copy);
	return NULL;
}

bool memory_string(struct vm_memory *memory, uint64_t address, char *to, size_t capacity)
{
	to[capacity - 1] = '\0';
	for (size_t done = 0, part; done < capacity - 1; done += part) {
		/* No step crosses into a page that the string does not reach. */
		part = MIN(capacity - 1 - done,
			   STRING_STEP_BYTES - (address + done) % STRING_STEP_BYTES);
		if (!memory_get(memory, address + done, to + done, part))
			return false;
		if (memchr(to + done, '\0', part))
			break;
	}
	return true;
}
