#include "collect/signals/offcpu/sites.h"

#include <bpf/bpf.h>

#include "runtimes/constructs.h"

static enum construct classify(const struct stack_store *store, const struct vm *vm, uint32_t node,
			       bool in_futex)
{
	struct construct_search search = { .runtime = vm->image->runtime,
					   .left_runtime = !in_futex };
	const struct module *library = NULL; /* the C library, which makes the call */

	for (const struct stack_node *at = key_table_at(&store->nodes, node);
	     at->parent != NO_INDEX && !search.done; at = key_table_at(&store->nodes, at->parent)) {
		const struct location *location = key_table_at(&store->locations, at->location);
		const struct named_location *named = stack_store_named(store, location);

		library = library ?: location->module;
		if (named)
			construct_search_take(&search, named->function, named->file);
		else if (location->module != library && location->module != vm->image->module)
			construct_search_leave_runtime(&search);
	}
	return search.construct;
}

void wait_site_learn(int map_fd, struct stack_store *store, const struct snapshot_subject *subject,
		     uint32_t node, struct vm_wait known)
{
	const struct vm *vm = spaces_vm(
		&store->spaces, spaces_process(&store->spaces, PID_OF(subject->process_id)));

	if (!vm)
		return;
	known.construct = known.construct ?: classify(store, vm, node, subject->in_futex);
	bpf_map_update_elem(map_fd, &subject->site, &known, BPF_ANY);
}
