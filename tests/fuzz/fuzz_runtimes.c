/* The input as damage to a real runtime's memory: which recording, and then changes to its words.
 */
#include <glob.h>
#include <string.h>

#include "tests/runtimes/recording.h"

#define MOST_CHANGES 64
#define BLOCK_WORDS (BLOCK_BYTES / sizeof(uint64_t))

enum damage {
	DAMAGE_REPLACE,
	DAMAGE_ADD,
	DAMAGE_FLIP,
	DAMAGE_POINT,
	DAMAGE_COPY,
	DAMAGES
};

struct change {
	uint32_t word, damage;
	uint64_t value;
};

static VEC(struct recording) recordings;
static FILE *nowhere;

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	glob_t found;

	(void)argc, (void)argv;
	if (glob("tests/runtimes/snapshots/*.gz", 0, NULL, &found))
		abort();
	for (char **path = found.gl_pathv; *path; path++)
		recording_load(vec_push(&recordings), *path);
	globfree(&found);
	nowhere = must(fopen("/dev/null", "we"));
	return 0;
}

/* Pointers into the recording make cycles, and objects of the wrong kind. */
static uint64_t damaged(const struct recording *recording, uint64_t word, struct change change)
{
	const uint64_t *words = (const uint64_t *)recording->blocks.items;
	size_t other = change.value % (recording->blocks.len * BLOCK_WORDS);

	switch (change.damage % DAMAGES) {
	case DAMAGE_ADD:
		return word + (uint64_t)(int8_t)change.value;
	case DAMAGE_FLIP:
		return word ^ 1ULL << change.value % 64;
	case DAMAGE_POINT:
		return *(const uint64_t *)key_table_at(&recording->addresses, other / BLOCK_WORDS) +
		       other % BLOCK_WORDS * sizeof(uint64_t) + word % sizeof(uint64_t);
	case DAMAGE_COPY:
		return words[other];
	default:
		return change.value;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct {
		uint64_t *at, word;
	} former[MOST_CHANGES];
	struct change change;
	size_t count = 0;

	if (!size)
		return 0;

	struct recording *recording = &recordings.items[*data % recordings.len];
	uint64_t *words = (uint64_t *)recording->blocks.items;

	for (; count < MOST_CHANGES && 1 + (count + 1) * sizeof(change) <= size; count++) {
		memcpy(&change, data + 1 + count * sizeof(change), sizeof(change));
		former[count].at = words + change.word % (recording->blocks.len * BLOCK_WORDS);
		former[count].word = *former[count].at;
		*former[count].at = damaged(recording, former[count].word, change);
	}
	recording_replay(recording, nowhere);
	while (count--)
		*former[count].at = former[count].word;
	return 0;
}
