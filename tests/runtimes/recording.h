/* One moment of a real runtime: its threads, and the memory that naming their frames reads. */
#pragma once

#include "runtimes/vms.h"
#include "util/key_table.h"

#define BLOCK_BYTES 128U

struct block {
	uint8_t bytes[BLOCK_BYTES];
};

struct recorded_thread {
	uint64_t thread_pointer, stack_bytes;
	bool whole;
	VEC(struct frame_state) natives; /* innermost first */
};

/* Of a call in a goroutine, which its program's file names. */
struct label {
	uint64_t address;
	char *text;
};

struct recording {
	struct vm_image *image;
	struct module *other; /* stands for every file but the runtime's */
	uint64_t bias;
	struct address_space code; /* without files, offsets are the addresses at link time */
	VEC(struct recorded_thread) threads;
	VEC(struct label) labels;
	struct key_table addresses; /* of the blocks */
	VEC(struct block) blocks;
	pid_t live; /* while it is being made, the process that has the other blocks */
};

void recording_init(struct recording *recording, const struct runtime *runtime);
/* Prints each thread's and each goroutine's frames: a line for each, and an empty one after. */
void recording_replay(struct recording *recording, FILE *out);
void recording_free(struct recording *recording);

/* Both exit if they fail. */
void recording_save(const struct recording *recording, const char *path);
void recording_load(struct recording *recording, const char *path);
