/* Constructed snapshots, garbage, and the address space. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>

#include "binary/unwind/unwind.h"
#include "runtimes/runtimes.h"
#include "util/alloc.h"

#undef fail
#include <cmocka.h>

#define STACK 0x7000000
#define CODE 0x10000
#define WORDS (SNAPSHOT_PAGE_BYTES / 8)

static const uint64_t stack_address = STACK;

static void test_arm64_frame_pointers_lose_their_signatures_and_go_on_in_the_chain(void **state)
{
	const uint64_t signature = UINT64_C(0x2a) << 48;
	const uint64_t chain[] = { CODE, CODE + 0x10, (CODE + 0x20) | signature };
	uint64_t words[WORDS] = { STACK + 0x2000, (CODE + 0x10) | signature };
	struct snapshot snapshot = { EM_AARCH64,
				     { [29] = STACK, [31] = STACK, [32] = CODE },
				     1,
				     &stack_address,
				     (uint8_t *)words,
				     true,
				     3,
				     chain,
				     0,
				     0 };
	struct address_space space = { 0 };
	struct code_location frames[8];
	size_t count;

	(void)state;
	address_space_map(&space, &(struct code_range){ CODE, 2 * CODE, 0, NULL });
	assert_int_equal(unwind(&space, &snapshot, NULL, frames, 8, &count), UNWIND_CUT);
	assert_int_equal(count, 3);
	assert_int_equal(frames[1].address, CODE + 0xf);
	assert_int_equal(frames[2].address, CODE + 0x1f);
	words[0] = STACK; /* a frame that is its own caller */
	snapshot.chain_length = 0;
	assert_int_equal(unwind(&space, &snapshot, NULL, frames, 8, &count), UNWIND_LOST);
	assert_int_equal(count, 2);
	address_space_free(&space);
}

/* Few addresses follow a call, so a walk gets deep only by those that were taken for one before. */
static uint64_t random_word(unsigned int *seed, uint64_t code_bytes, uint64_t return_address)
{
	uint64_t value = rand_r(seed);
	const uint64_t kinds[] = { CODE + value % code_bytes, STACK + value % WORDS * 8,
				   return_address };

	return kinds[rand_r(seed) % ARRAY_LEN(kinds)];
}

static void test_garbage_gives_only_frames_in_mapped_code(void **state)
{
	struct elf_file *file = must(elf_file_adopt(open("/proc/self/exe", O_RDONLY), "self"));
	struct module *module = module_create("self", file, -1, &runtime_hooks);
	struct address_space space = { 0 };
	uint64_t words[WORDS], size = 1, return_address = CODE;
	unsigned int seed = 1;
	size_t deep_walks = 0;

	(void)state;
	vec_for_each(segment, &file->segments)
		if (segment->p_flags & PF_X)
			size = segment->p_offset + segment->p_filesz;
	address_space_map(&space, &(struct code_range){ CODE, CODE + size, 0, module });
	for (int round = 0; round < 5000; round++) {
		struct snapshot snapshot = { file->header.e_machine,
					     { 0 },
					     1,
					     &stack_address,
					     (uint8_t *)words,
					     false,
					     8,
					     words,
					     0,
					     0 };
		struct code_location frames[4];
		size_t count;

		for (size_t i = 0; i < WORDS; i++)
			words[i] = random_word(&seed, size, return_address);
		for (size_t i = 0; i < SNAPSHOT_REGISTERS; i++)
			snapshot.registers[i] = random_word(&seed, size, return_address);
		unwind(&space, &snapshot, NULL, frames, ARRAY_LEN(frames), &count);
		assert_in_range(count, 1, ARRAY_LEN(frames));
		for (size_t i = 1; i < count; i++)
			assert_ptr_equal(frames[i].module, module);
		if (count > 1)
			return_address = CODE + frames[count - 1].address + 1;
		if (round % 1000 == 0)
			return_address = CODE; /* so that no one address takes over */
		deep_walks += count > 2;
	}
	assert_true(deep_walks > 0);
	address_space_free(&space);
	module_free(module);
}

static void test_the_latest_mapping_of_an_address_wins(void **state)
{
	struct module *module = module_create("unreadable", NULL, -1, &runtime_hooks);
	struct address_space space = { 0 }, copy = { 0 };
	uint64_t offsets[256] = { 0 }; /* 0 where nothing is mapped */
	unsigned int seed = 1;

	(void)state;
	for (int round = 0; round < 300; round++) {
		uint64_t start = rand_r(&seed) % 200, end = start + rand_r(&seed) % 50;
		struct code_range range = { start, end, 1 + (uint64_t)rand_r(&seed), module };

		address_space_map(&space, &range);
		address_space_copy(&copy, &space);
		for (uint64_t at = 0; at < ARRAY_LEN(offsets); at++) {
			struct code_location location;

			if (at >= start && at < end)
				offsets[at] = range.file_offset + at - start;
			assert_int_equal(address_space_locate(&copy, at, &location),
					 offsets[at] != 0);
			assert_int_equal(location.address, offsets[at] ? offsets[at] : at);
		}
	}
	address_space_free(&space);
	address_space_free(&copy);
	module_free(module);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			test_arm64_frame_pointers_lose_their_signatures_and_go_on_in_the_chain),
		cmocka_unit_test(test_garbage_gives_only_frames_in_mapped_code),
		cmocka_unit_test(test_the_latest_mapping_of_an_address_wins),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
