#include "collect/signals/heap/probes.h"

#include <errno.h>
#include <string.h>

#include "binary/disasm/instructions.h"
#include "binary/elf/libraries.h"
#include "runtimes/runtimes.h"

#define MAX_ATTACHMENTS 256 /* each takes a thread of the keeper */

struct attachment {
	uint64_t pid, device, inode;
};

void heap_probes_init(struct heap_probes *probes, struct perfbpf_bpf *bpf, struct keeper *keeper,
		      bool live)
{
	*probes = (struct heap_probes){ bpf, keeper, live,
					.attached = KEY_TABLE(struct attachment, MAX_ATTACHMENTS) };
}

static bool is_c_library(const char *allocator)
{
	return !strcmp(allocator, "glibc") || !strcmp(allocator, "musl");
}

/* The kernel side reads the code as it is in memory, with the probes' breakpoints in it. */
static void load_rule(const struct heap_probes *probes, const struct planned_module *row,
		      const struct known_call *call)
{
	const struct instruction_set *set = instruction_set_of(row->module->file);
	struct call_key key = call->key;

	vec_for_each(probe, &row->plan.probes)
		if (probe->offset - call->offset <= sizeof(key.code_before) - set->alignment)
			memcpy((uint8_t *)&key.code_before + (probe->offset - call->offset),
			       set->breakpoint, set->alignment);
	bpf_map_update_elem(bpf_map__fd(probes->bpf->maps.call_rules), &key, &call->rule, BPF_ANY);
}

static const struct heap_plan *plan_of(struct heap_probes *probes, struct module *module,
				       bool owned)
{
	vec_for_each(known, &probes->modules)
		if (known->module == module)
			return &known->plan;

	struct planned_module *row = vec_push(&probes->modules);
	const struct heap_plan *plan = &row->plan;

	*row = (struct planned_module){ module, owned, { 0 } };
	heap_plan_make(module, probes->live, &row->plan);
	vec_for_each(call, &plan->calls)
		load_rule(probes, row, call);
	/* Any other allocator is there to replace the C library's. */
	if (plan->allocator && (!probes->allocator || is_c_library(probes->allocator)))
		probes->allocator = plan->allocator;
	probes->runtime = probes->runtime ?: plan->runtime;
	probes->obstacle = probes->obstacle ?: plan->obstacle;
	probes->cannot_count |= plan->obstacle && !plan->can_count;
	return plan;
}

static int attach_module(struct heap_probes *probes, struct module *module,
			 const struct heap_plan *plan, pid_t pid)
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
	vec_for_each(probe, &plan->probes)
		*vec_push(&uprobes) =
			(struct uprobe){ .offset = probe->offset, .cookie = probe->cookie.value };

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

int heap_probes_attach(struct heap_probes *probes, const struct process_space *process)
{
	int attached = 0;

	/* Every wrapper is known before the first probe fires. */
	heap_probes_prepare(probes, process);
	vec_for_each(range, &process->code.ranges)
		if (range->module && range->module->file)
			attached +=
				attach_module(probes, range->module,
					      plan_of(probes, range->module, false), process->pid);
	return attached;
}

int heap_probes_attach_ahead(struct heap_probes *probes, pid_t pid, const char *program)
{
	AUTO_VEC elf_file_vec files = program_and_libraries(program);
	int attached = 0;

	vec_for_each(file, &files) {
		struct module *module = module_create((*file)->path, *file, -1, &runtime_hooks);

		attached += attach_module(probes, module, plan_of(probes, module, true), pid);
	}
	return attached;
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
		if (row->owned)
			module_free(row->module);
	}
	vec_free(&probes->modules);
}
