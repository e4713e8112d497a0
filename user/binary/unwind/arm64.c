#include "binary/unwind/arm64.h"

#include "binary/disasm/arm64_encoding.h"

#define FIRST_TRACED 19 /* a function preserves the registers from here on */
#define STEP_LIMIT 1024
#define FORK_LIMIT 16
#define STORE_LIMIT 16

/* Its values are in terms of the registers at the start of the trace. */
struct path {
	uint64_t pc;
	struct value_rule registers[A64_SP + 1];
	struct {
		struct value_rule place, value;
	} stores[STORE_LIMIT];
	size_t store_count;
};

struct search {
	const struct elf_file *file;
	struct path forks[FORK_LIMIT];
	uint64_t branches[STEP_LIMIT];
	size_t fork_count, branch_count, steps;
};

static const struct value_rule unknown = { .base = BASE_UNKNOWN };

static struct value_rule plus(struct value_rule value, int64_t amount)
{
	if (value.in_memory || value.base == BASE_UNKNOWN)
		return unknown;
	value.offset += amount;
	return value;
}

static struct value_rule load(const struct path *path, struct value_rule place)
{
	for (size_t i = path->store_count; i-- > 0;)
		if (path->stores[i].place.base == place.base &&
		    path->stores[i].place.offset == place.offset)
			return path->stores[i].value;
	place.in_memory = true;
	return place;
}

static void run_access(struct path *path, const struct a64_access *access)
{
	struct value_rule base = path->registers[access->base];
	bool on_stack = access->base == A64_SP || access->base == A64_FP;

	for (int i = 0; i < access->count; i++) {
		struct value_rule place = plus(base, access->offset + (int64_t)i * WORD_BYTES);
		bool is_traced = on_stack && access->is_whole && place.base != BASE_UNKNOWN;
		uint8_t number = access->registers[i];

		if (number < FIRST_TRACED || number == A64_SP)
			continue;
		if (access->loads) {
			path->registers[number] = is_traced ? load(path, place) : unknown;
		} else if (is_traced && path->store_count < STORE_LIMIT) {
			path->stores[path->store_count].place = place;
			path->stores[path->store_count++].value = path->registers[number];
		}
	}
	if (access->step)
		path->registers[access->base] = plus(base, access->step);
}

static void run(struct path *path, uint32_t word)
{
	int written = a64_computed_register(word);
	struct a64_access access;

	if (a64_read_access(word, &access))
		run_access(path, &access);
	else if (A64_IS(word, A64_BL) || A64_IS(word, A64_BLR))
		path->registers[A64_LR] = unknown;
	else if (written >= FIRST_TRACED && A64_IS(word, A64_ADD_SUB_IMMEDIATE))
		path->registers[written] =
			plus(path->registers[a64_source(word)], a64_addend(word));
	else if (written >= FIRST_TRACED)
		path->registers[written] = unknown;
}

/* Stubs jump through x16 or x17, and so do tail calls. Through any other it may be a switch. */
static bool leaves(uint32_t word)
{
	return A64_IS(word, A64_RET) ||
	       (A64_IS(word, A64_BR) && (a64_source(word) == 16 || a64_source(word) == 17));
}

/* Returns whether the path leaves the function. */
static bool follow(struct search *search, struct path *path)
{
	uint32_t word;

	while (search->steps++ < STEP_LIMIT &&
	       elf_file_read(search->file, path->pc, sizeof(word), PF_X, &word)) {
		uint64_t target = A64_IS(word, A64_BL) ? 0 : a64_target(word, path->pc);

		if (leaves(word))
			return true;
		if (A64_IS(word, A64_BR) || A64_IS(word, A64_BRK) || A64_IS(word, A64_UDF) ||
		    (target && find_among(branch, search->branches, search->branch_count,
					  *branch == path->pc)))
			return false;
		if (target)
			search->branches[search->branch_count++] = path->pc;
		if (target && !A64_IS(word, A64_B) && search->fork_count < FORK_LIMIT) {
			search->forks[search->fork_count] = *path;
			search->forks[search->fork_count++].pc = target;
		}
		run(path, word);
		path->pc = A64_IS(word, A64_B) ? target : path->pc + A64_BYTES;
	}
	return false;
}

static bool rule_from_return(const struct path *end, struct frame_rule *rule)
{
	struct value_rule sp = plus(end->registers[A64_SP], 0);

	if (sp.base == BASE_UNKNOWN || end->registers[A64_LR].base == BASE_UNKNOWN)
		return false;
	rule->cfa = sp;
	rule->count = 0;
	for (uint8_t number = FIRST_TRACED; number <= A64_LR; number++) {
		rule->saved[rule->count] = end->registers[number];
		rule->saved[rule->count++].target = number;
	}
	return true;
}

bool arm64_derive_rule(const struct elf_file *file, uint64_t pc, bool interrupted,
		       struct frame_rule *rule)
{
	struct search search = { .file = file, .forks[0].pc = pc, .fork_count = 1 };

	for (uint8_t number = 0; number <= A64_SP; number++)
		search.forks[0].registers[number].base =
			number < FIRST_TRACED ? BASE_UNKNOWN : number;
	if (!interrupted)
		search.forks[0].registers[A64_LR] = unknown;
	while (search.fork_count) {
		struct path path = search.forks[--search.fork_count];

		if (follow(&search, &path) && rule_from_return(&path, rule))
			return true;
	}
	return false;
}

size_t arm64_startup_bytes(const struct elf_file *file, uint64_t entry, size_t limit_bytes)
{
	const uint32_t clear_lr = 0xd280001e; /* mov x30, #0 */
	bool clears = false;
	uint32_t word;

	for (size_t at = 0;
	     at < limit_bytes && elf_file_read(file, entry + at, sizeof(word), PF_X, &word);
	     at += A64_BYTES) {
		clears |= word == clear_lr;
		/* A call that never returns, and then the next function. */
		if (clears &&
		    (A64_IS(word, A64_PAIR) || A64_IS(word, A64_SIGN_LR) || A64_IS(word, A64_BTI)))
			return at;
		if (A64_IS(word, A64_B) || A64_IS(word, A64_BR) || A64_IS(word, A64_RET))
			return clears ? at + A64_BYTES : 0;
	}
	return 0;
}
