#include "collect/signals/heap/probes.h"

#include <errno.h>
#include <string.h>

#include "binary/disasm/instructions.h"
#include "binary/elf/libraries.h"
#include "runtimes/runtimes.h"

#define MAX_ATTACHMENTS 256   /* each takes a thread of the keeper */
#define MAX_OTHER_RULES 16384 /* for allocators and wrappers */
#define MAX_LEARNED_FRAMES 40

struct attachment {
	uint64_t pid, device, inode;
};

static size_t most_library_rules(const struct heap_probes *probes)
{
	return probes->is_exact ? (1 << 19) - MAX_OTHER_RULES : MAX_OTHER_RULES;
}

void heap_probes_init(struct heap_probes *probes, struct perfbpf_bpf *bpf, struct keeper *keeper,
		      enum heap_mode mode)
{
	*probes = (struct heap_probes){ bpf, keeper, mode == HEAP_MODE_LIVE,
					mode == HEAP_MODE_LIVE || mode == HEAP_MODE_EXACT,
					.attached = KEY_TABLE(struct attachment, MAX_ATTACHMENTS) };
	bpf_map__set_max_entries(bpf->maps.call_rules,
				 MAX_OTHER_RULES + most_library_rules(probes));
}

static bool is_c_library(const char *allocator)
{
	return !strcmp(allocator, "glibc") || !strcmp(allocator, "musl");
}

/* The kernel side reads the code as it is in memory, with the probes' breakpoints in it. */
static void load_rule(struct heap_probes *probes, const struct planned_module *row,
		      const struct known_call *call)
{
	const struct instruction_set *set = instruction_set_of(row->module->file);
	struct call_key key = call->key;

	vec_for_each(probe, &row->plan.probes)
		if (probe->offset - call->offset <= sizeof(key.code_before) - set->alignment)
			memcpy((uint8_t *)&key.code_before + (probe->offset - call->offset),
			       set->breakpoint, set->alignment);

	int map = bpf_map__fd(probes->bpf->maps.call_rules);

	if (!call->rule.in_library)
		bpf_map_update_elem(map, &key, &call->rule, BPF_ANY);
	else if (probes->library_rules < most_library_rules(probes))
		probes->library_rules += !bpf_map_update_elem(map, &key, &call->rule, BPF_NOEXIST);
	else
		probes->lacks_library_rules = true;
}

static void load_library_rules(struct heap_probes *probes, const struct planned_module *row)
{
	AUTO_VEC function_vec functions = { 0 };
	AUTO_VEC known_call_vec calls = { 0 };
	uint64_t searched_to = 0;

	library_functions_read(row->module, &functions);
	vec_for_each(function, &functions) {
		if (function->address < searched_to || probes->lacks_library_rules)
			continue;
		searched_to = function->address + function->size;
		calls.len = 0;
		library_calls_of(row->module, function, &calls);
		vec_for_each(call, &calls)
			load_rule(probes, row, call);
	}
}

static const struct heap_plan *plan_of(struct heap_probes *probes, struct module *module,
				       bool owned)
{
	vec_for_each(known, &probes->modules)
		if (known->module == module)
			return &known->plan;

	struct planned_module *row = vec_push(&probes->modules);
	const struct heap_plan *plan = &row->plan;

	*row = (struct planned_module){ .module = module, .owned = owned };
	heap_plan_make(module, probes->live, &row->plan);
	vec_for_each(call, &plan->calls)
		load_rule(probes, row, call);
	/* A command's files are planned before it runs, and again once it has mapped them. */
	if (probes->is_exact &&
	    !vec_find(other, &probes->modules,
		      other != row && other->module->file->inode == module->file->inode &&
			      other->module->file->device == module->file->device))
		load_library_rules(probes, row);
	/* Any other allocator is there to replace the C library's. */
	if (plan->allocator && (!probes->allocator || is_c_library(probes->allocator)))
		probes->allocator = plan->allocator;
	probes->runtime = probes->runtime ?: plan->runtime;
	probes->obstacle = probes->obstacle ?: plan->obstacle;
	probes->cannot_count |= plan->obstacle && !plan->can_count;
	return plan;
}

static int attach_module(struct heap_probes *probes, struct module *module,
			 const struct heap_plan *plan, pid_t pid, bool is_replaced)
{
	struct attachment attachment = { pid, module->file->device, module->file->inode };
	size_t known = probes->attached.keys.len;
	AUTO_VEC uprobe_vec uprobes = { 0 };

	if (plan->obstacle || !plan->probes.len)
		return 0;

	uint32_t index = key_table_add(&probes->attached, &attachment);

	if (index == NO_INDEX) {
		probes->obstacle = "the target has more processes than can be probed";
		probes->cannot_count = true;
	}
	if (index != known)
		return 0;
	vec_for_each(probe, &plan->probes) {
		union heap_cookie cookie = probe->cookie;

		cookie.in_c_library = !probes->is_exact && is_c_library(plan->allocator);
		if (!(cookie.in_c_library && is_replaced) || cookie.call == HEAP_MMAP)
			*vec_push(&uprobes) =
				(struct uprobe){ .offset = probe->offset, .cookie = cookie.value };
	}
	if (!uprobes.len)
		return 0;

	int result = keeper_attach_uprobes(probes->keeper, probes->bpf->progs.on_heap_call,
					   module->file->fd, &uprobes, pid);

	probes->was_attached |= !result;
	if (!result || result == -ESRCH || result == KEEPER_DECLINED)
		return !result;
	probes->obstacle = uprobes_want_admin(result)
				   ? "without uprobe_multi, a probe needs CAP_SYS_ADMIN"
				   : "the kernel refused a probe on the allocator";
	probes->cannot_count = true;
	return 0;
}

void heap_probes_prepare(struct heap_probes *probes, const struct process_space *process)
{
	vec_for_each(range, &process->code.ranges)
		if (range->module && range->module->file)
			plan_of(probes, range->module, false);
}

static bool replaces_malloc(struct heap_probes *probes, struct module *module)
{
	const struct heap_plan *plan =
		module && module->file ? plan_of(probes, module, false) : NULL;

	return plan && plan->probes.len && plan->has_plain_malloc && !is_c_library(plan->allocator);
}

int heap_probes_attach(struct heap_probes *probes, const struct process_space *process)
{
	int attached = 0;

	/* Every wrapper is known before the first probe fires. */
	heap_probes_prepare(probes, process);

	bool is_replaced =
		probes->c_library_is_unused &&
		vec_find(range, &process->code.ranges, replaces_malloc(probes, range->module));

	vec_for_each(range, &process->code.ranges)
		if (range->module && range->module->file)
			attached += attach_module(probes, range->module,
						  plan_of(probes, range->module, false),
						  process->pid, is_replaced);
	return attached;
}

bool heap_probes_lack(struct heap_probes *probes, const struct process_space *process)
{
	vec_for_each(range, &process->code.ranges) {
		const struct elf_file *file = range->module ? range->module->file : NULL;

		if (file && plan_of(probes, range->module, false)->probes.len &&
		    key_table_find(&probes->attached,
				   &(struct attachment){ process->pid, file->device,
							 file->inode }) == NO_INDEX)
			return true;
	}
	return false;
}

int heap_probes_attach_ahead(struct heap_probes *probes, pid_t pid, const char *program)
{
	AUTO_VEC elf_file_vec files = program_and_libraries(program);
	int attached = 0;

	vec_for_each(file, &files) {
		struct module *module = module_create((*file)->path, *file, -1, &runtime_hooks);

		attached +=
			attach_module(probes, module, plan_of(probes, module, true), pid, false);
	}
	return attached;
}

/* Returns whether it is a call in a standard library that the kernel side now passes. */
static bool learn_call(struct heap_probes *probes, const struct stack_store *store, uint32_t node)
{
	const struct stack_node *at = key_table_at(&store->nodes, node);
	const struct location *location = key_table_at(&store->locations, at->location);
	struct planned_module *row =
		vec_find(each, &probes->modules, each->module == location->module);
	struct known_call call;

	if (!row)
		return false;
	if (!row->knows_library)
		library_functions_read(row->module, &row->library_functions);
	row->knows_library = true;
	if (!function_at(&row->library_functions, location->address) ||
	    !library_call_at(row->module, location->address + 1, &call))
		return false;
	load_rule(probes, row, &call);
	return !probes->lacks_library_rules;
}

bool heap_probes_learn(struct heap_probes *probes, const struct stack_store *store, uint32_t call,
		       uint32_t stack)
{
	if (probes->is_exact || !learn_call(probes, store, call))
		return false;
	/* The innermost frame is the allocator's, and the last node is no frame. */
	for (int depth = 0; depth < MAX_LEARNED_FRAMES; depth++) {
		const struct stack_node *at = key_table_at(&store->nodes, stack);

		if (at->parent == NO_INDEX)
			break;
		if (depth)
			learn_call(probes, store, stack);
		stack = at->parent;
	}
	return true;
}

void heap_probes_forget(struct heap_probes *probes)
{
	key_table_free(&probes->attached);
}

void heap_probes_free(struct heap_probes *probes)
{
	heap_probes_forget(probes);
	vec_for_each(row, &probes->modules) {
		heap_plan_free(&row->plan);
		vec_free(&row->library_functions);
		if (row->owned)
			module_free(row->module);
	}
	vec_free(&probes->modules);
}
