#include "binary/debuginfo/dwarf_unit.h"

#include <dwarf.h>

#include "util/bisect.h"
#include "util/clock.h"

#define DEPTH_LIMIT 256
#define STEPS_PER_CLOCK_READ 1024

struct walk {
	struct dwarf_unit *unit;
	struct work_limit *limit;
	const void *last_entry, *last_function;
};

struct position {
	size_t code_scope, name_scope;
	int depth;
};

bool work_limit_step(struct work_limit *limit)
{
	if (++limit->steps % STEPS_PER_CLOCK_READ == 0 &&
	    clock_ns(CLOCK_THREAD_CPUTIME_ID) > limit->deadline_ns)
		limit->records = 0;
	return limit->records > 0;
}

bool work_limit_record(struct work_limit *limit)
{
	return work_limit_step(limit) && limit->records--;
}

bool is_live_code(const struct work_limit *limit, uint64_t address)
{
	uint64_t offset;

	return address && elf_file_offset(limit->code, address, 1, PF_X, &offset);
}

bool dwarf_add_ranges(Dwarf_Die *entry, range_index *ranges, size_t item, struct work_limit *limit)
{
	size_t before = ranges->len;
	Dwarf_Addr base, start, end;
	ptrdiff_t next = 0;

	while (work_limit_step(limit) &&
	       (next = dwarf_ranges(entry, next, &base, &start, &end)) > 0)
		if (is_live_code(limit, start) && work_limit_record(limit))
			range_index_add(ranges, start, end, item);
	return ranges->len > before;
}

static size_t add_code_scope(struct walk *walk, Dwarf_Die *entry, size_t parent)
{
	struct dwarf_unit *unit = walk->unit;
	size_t index = unit->code_scopes.len;

	if (!dwarf_add_ranges(entry, &unit->ranges, index, walk->limit))
		return parent;
	*vec_push(&unit->code_scopes) =
		(struct code_scope){ .entry = entry->addr, .parent = parent };
	return index;
}

static void walk_children(struct walk *walk, Dwarf_Die *parent, struct position at);

static void walk_name_scope(struct walk *walk, Dwarf_Die *entry, struct position at)
{
	struct dwarf_unit *unit = walk->unit;
	size_t index = unit->name_scopes.len;

	if (dwarf_haschildren(entry) <= 0 || !work_limit_record(walk->limit))
		return;
	*vec_push(&unit->name_scopes) =
		(struct name_scope){ .entry = entry->addr, .parent = at.name_scope };
	at.name_scope = index;
	walk_children(walk, entry, at);
	/* Most declare no function, so nothing will ask for them. */
	if (walk->last_function <= (const void *)entry->addr) {
		unit->name_scopes.len = index;
		walk->limit->records += walk->limit->records > 0;
	} else {
		unit->name_scopes.items[index].last_entry = walk->last_entry;
	}
}

static void visit(struct walk *walk, Dwarf_Die *entry, struct position at)
{
	switch (dwarf_tag(entry)) {
	case DW_TAG_subprogram:
		walk->last_function = entry->addr;
		at.code_scope = add_code_scope(walk, entry, NO_PARENT);
		walk_name_scope(walk, entry, at);
		break;
	case DW_TAG_inlined_subroutine:
		at.code_scope = add_code_scope(walk, entry, at.code_scope);
		walk_children(walk, entry, at);
		break;
	case DW_TAG_namespace:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		walk_name_scope(walk, entry, at);
		break;
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_module:
		walk_children(walk, entry, at);
		break;
	default:
		break;
	}
}

/* Only forwards: a false sibling link could otherwise have entries visited many times over. */
static void walk_children(struct walk *walk, Dwarf_Die *parent, struct position at)
{
	Dwarf_Die entry;

	if (++at.depth > DEPTH_LIMIT || dwarf_child(parent, &entry))
		return;
	while ((const void *)entry.addr > walk->last_entry && work_limit_step(walk->limit)) {
		walk->last_entry = entry.addr;
		visit(walk, &entry, at);
		if (dwarf_siblingof(&entry, &entry))
			return;
	}
}

void dwarf_unit_index(struct dwarf_unit *unit, struct work_limit *limit)
{
	struct walk walk = { unit, limit, unit->root.addr, unit->root.addr };

	walk_children(&walk, &unit->root, (struct position){ NO_PARENT, NO_PARENT, 0 });
	range_index_sort(&unit->ranges);
}

Dwarf_Die dwarf_unit_entry(const struct dwarf_unit *unit, const void *entry)
{
	return (Dwarf_Die){ .addr = (void *)entry, .cu = unit->root.cu };
}

size_t dwarf_unit_scope_around(const struct dwarf_unit *unit, const void *entry)
{
	const struct name_scope *scopes = unit->name_scopes.items;
	size_t end = bisect(i, unit->name_scopes.len, scopes[i].entry < entry);
	size_t index = end ? end - 1 : NO_PARENT;

	while (index != NO_PARENT && scopes[index].last_entry < entry)
		index = scopes[index].parent;
	return index;
}

void dwarf_unit_free(struct dwarf_unit *unit)
{
	vec_for_each(scope, &unit->code_scopes)
		free(scope->name);
	vec_free(&unit->code_scopes);
	vec_free(&unit->name_scopes);
	vec_free(&unit->ranges);
}
