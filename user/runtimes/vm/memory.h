/* Reads a target's memory, none of which is trusted. What cannot be read is 0. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#define MOST_TEXT_BYTES 512 /* a longer name or path is cut */

/* Recently read lines of any process's memory. */
struct memory_cache;

struct vm_memory {
	/* False unless it read them all. */
	bool (*read)(const struct vm_memory *memory, uint64_t address, void *to, size_t size);
	pid_t pid;
	void *recording;	    /* for another `read` than read_live_process() */
	struct memory_cache *cache; /* may be NULL */
	/* Every read spends some, so that no cycle or length in the target holds perfbpf up. */
	int64_t budget;
	bool denied;
};

struct memory_cache *memory_cache_create(void);
/* The target has run since. */
void memory_cache_expire(struct memory_cache *cache);

bool read_live_process(const struct vm_memory *memory, uint64_t address, void *to, size_t size);

bool memory_get(struct vm_memory *memory, uint64_t address, void *to, size_t size);
/* For the caller to free, with a NUL after it. NULL if it cannot be read, or is over `limit`. */
void *memory_copy(struct vm_memory *memory, uint64_t address, uint64_t size, uint64_t limit);
/* A C string, cut to fit. False if it cannot be read. */
bool memory_string(struct vm_memory *memory, uint64_t address, char *to, size_t capacity);

#define MEMORY_READER(name, type)                                                                  \
	static inline type name(struct vm_memory *memory, uint64_t address)                        \
	{                                                                                          \
		type value;                                                                        \
		memory_get(memory, address, &value, sizeof(value));                                \
		return value;                                                                      \
	}
MEMORY_READER(memory_word, uint64_t)
MEMORY_READER(memory_u32, uint32_t)
MEMORY_READER(memory_u16, uint16_t)
MEMORY_READER(memory_u8, uint8_t)
