#include "binary/unwind/rules.h"

#include <string.h>

#include "binary/unwind/cfi.h"
#include "binary/unwind/derive.h"
#include "binary/unwind/stubs.h"
#include "util/alloc.h"

#define CACHE_SET_BITS 11
#define CACHE_WAYS 4

/* Allocated only as far as the rule's last saved register. */
struct cached_rule {
	uint64_t address;
	bool interrupted;
	uint8_t rule[];
};

struct rule_cache {
	struct cached_rule *sets[1 << CACHE_SET_BITS][CACHE_WAYS]; /* each newest first */
};

static bool table_rule(struct module *module, const struct machine *machine, uint64_t address,
		       struct frame_rule *rule)
{
	struct code_table *table = module_code_table(module);
	struct table_frame frame;

	if (!table || !table->frame(table, address, &frame))
		return false;
	rule->kind = frame.is_entry	    ? RULE_ENTRY
		     : frame.switches_stack ? RULE_STACK_SWITCH
					    : RULE_TABLE;
	rule->cfa = (struct value_rule){ .base = machine->sp, .offset = frame.size };
	if (machine->return_address == machine->pc) {
		rule->cfa.offset += machine->word_bytes;
		rule_add_saved(rule, machine->pc, BASE_CFA, -machine->word_bytes);
	} else if (frame.size) {
		rule_add_saved(rule, machine->return_address, machine->sp, 0);
		rule_add_saved(rule, machine->fp, machine->sp, -machine->word_bytes);
	}
	return true;
}

static void build_rule(struct module *module, const struct machine *machine, uint64_t address,
		       bool interrupted, struct frame_rule *rule)
{
	const struct elf_file *file = module->file;
	uint64_t pc = address + !interrupted;

	rule->follows_call = !interrupted && stub_follows_call(file, pc);
	if (stub_signal_rule(file, pc, interrupted, rule) ||
	    table_rule(module, machine, address, rule))
		return;
	if (is_startup_code(file, address) ||
	    (!interrupted && stub_at(file, pc, STUB_THREAD_START))) {
		rule->kind = RULE_ENTRY;
		return;
	}
	if (cfi_rule(module, machine, address, rule))
		return;
	if (derive_rule(module, pc, interrupted, rule))
		rule->kind = interrupted && stub_at(file, pc, STUB_CLONE_RETURN) ? RULE_CLONE
										 : RULE_DERIVED;
}

static size_t rule_bytes(size_t count)
{
	return offsetof(struct frame_rule, saved) + count * sizeof(struct value_rule);
}

static bool recall(struct cached_rule *const *set, uint64_t address, bool interrupted,
		   struct frame_rule *rule)
{
	for (int way = 0; way < CACHE_WAYS && set[way]; way++) {
		if (set[way]->address == address && set[way]->interrupted == interrupted) {
			memcpy(rule, set[way]->rule, rule_bytes(0));
			memcpy(rule, set[way]->rule, rule_bytes(rule->count));
			return true;
		}
	}
	return false;
}

static void remember(struct cached_rule **set, uint64_t address, bool interrupted,
		     const struct frame_rule *rule)
{
	free(set[CACHE_WAYS - 1]);
	for (int way = CACHE_WAYS - 1; way > 0; way--)
		set[way] = set[way - 1];
	set[0] = xcalloc(1, sizeof(*set[0]) + rule_bytes(rule->count));
	set[0]->address = address;
	set[0]->interrupted = interrupted;
	memcpy(set[0]->rule, rule, rule_bytes(rule->count));
}

static void *create_cache(struct module *module)
{
	(void)module;
	return xcalloc(1, sizeof(struct rule_cache));
}

static void free_cache(void *data)
{
	AUTO_FREE struct rule_cache *cache = data;

	for (size_t set = 0; set < ARRAY_LEN(cache->sets); set++)
		for (int way = 0; way < CACHE_WAYS; way++)
			free(cache->sets[set][way]);
}

void unwind_rule_find(const struct machine *machine, const struct code_location *location,
		      bool interrupted, struct frame_rule *rule)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
	struct module *module = location->module;
	struct rule_cache *cache;
	struct cached_rule **set;

	memset(rule, 0, rule_bytes(0));
	if (!module || !module->file || module->file->header.e_machine != machine->id) {
		rule->follows_call = true;
		return;
	}
	cache = module_part(module, create_cache, free_cache);
	set = cache->sets[location->address * golden_ratio >> (64 - CACHE_SET_BITS)];
	if (recall(set, location->address, interrupted, rule))
		return;
	build_rule(module, machine, location->address, interrupted, rule);
	remember(set, location->address, interrupted, rule);
}
