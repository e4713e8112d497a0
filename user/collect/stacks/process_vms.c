#include "collect/stacks/process_vms.h"

#include <bpf/bpf.h>
#include <string.h>

#include "bpf/vm/walkers.h"
#include "collect/kernel/procfs.h"

#define STAT_END_CODE 27
#define STAT_START_STACK 28
#define MOST_ENDED 4096

/* V8 maps a part of its own code a second time, elsewhere. */
static const struct code_range *range_with_runtime(const struct address_space *code)
{
	const struct code_range *found = NULL;

	vec_for_each(range, &code->ranges)
		if (range->module && module_vm_image(range->module) &&
		    (!found || (found->module == range->module &&
				range->end - range->start > found->end - found->start)))
			found = range;
	return found;
}

static struct vm *find_vm(struct process_vms *vms, pid_t pid, const struct address_space *code)
{
	const struct code_range *range = range_with_runtime(code);
	const GElf_Phdr *segment =
		range ? vec_find(each, &range->module->file->segments,
				 each->p_flags & PF_X &&
					 each->p_offset + each->p_filesz > range->file_offset)
		      : NULL;

	if (!segment)
		return NULL;
	vms->cache = vms->cache ?: memory_cache_create();
	return vm_create(module_vm_image(range->module),
			 range->start - range->file_offset + segment->p_offset - segment->p_vaddr,
			 code, (struct vm_memory){ read_live_process, pid, .cache = vms->cache },
			 &vms->texts);
}

void process_vm_publish(struct process_vms *vms, struct process_vm *own)
{
	const struct vm *vm = own->vm;
	bool whole = !walker_is_learning(&vm->config);

	if (vm->has_loop && vms->control)
		vms->control->has_loops = true;
	if ((!vm->config.walker && !vm->config.goroutine.id) || !vms->control ||
	    own->published_whole || (own->published && !whole))
		return;
	if (!own->published) {
		own->key = (struct vm_key){ procfs_stat_field(vm->memory.pid, STAT_START_STACK),
					    procfs_stat_field(vm->memory.pid, STAT_END_CODE) };
		*vec_push(&vms->published) = own;
	}
	/* A forked sibling may have learned already. */
	bpf_map_update_elem(vms->map_fd, &own->key, &vm->config, whole ? BPF_ANY : BPF_NOEXIST);
	vms->control->any |= vm->config.walker != WALKER_NONE;
	own->published = true;
	own->published_whole = whole;
}

struct vm *process_vm_get(struct process_vms *vms, struct process_vm *own, pid_t pid,
			  const struct address_space *code)
{
	if (!own->vm && own->unsought && !vms->disabled)
		own->vm = find_vm(vms, pid, code);
	own->unsought = false;
	if (!own->vm || !vm_prepare(own->vm))
		return NULL;
	process_vm_publish(vms, own);
	return own->vm;
}

struct vm_outcome process_vm_outcome(const struct vm *vm)
{
	struct vm_outcome outcome = { vm->memory.pid,
				      vm->image,
				      vm->status,
				      vm->why_not,
				      .named_frames = vm->named_frames,
				      .unknown_frames = vm->unknown_frames };

	memcpy(outcome.version, vm->version, VERSION_BYTES);
	return outcome;
}

void process_vm_drop(struct process_vms *vms, struct process_vm *own)
{
	struct process_vm **listed = vec_find(each, &vms->published, *each == own);

	if (listed) {
		*listed = vms->published.items[--vms->published.len];
		if (!vec_find(other, &vms->published,
			      !memcmp(&(*other)->key, &own->key, sizeof(own->key))))
			bpf_map_delete_elem(vms->map_fd, &own->key);
	}
	if (own->vm && vms->ended.len < MOST_ENDED)
		*vec_push(&vms->ended) = process_vm_outcome(own->vm);
	vm_free(own->vm);
	*own = (struct process_vm){ 0 };
}

void process_vms_close(struct process_vms *vms)
{
	free(vms->cache);
	texts_free(&vms->texts);
	vec_free(&vms->published);
	vec_free(&vms->ended);
}
